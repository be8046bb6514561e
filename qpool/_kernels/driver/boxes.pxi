# One box of like windows in a pass of an argmax. It goes to a vector loop, along whichever axis is long enough, or
# else to the scalar loop.

cdef struct Pass:
    const Grid* grid
    const Search* search
    const Loops* loops
    char* scratch           # For the lists of taps.
    Op op
    int axes, turned
    int along               # The axis for vectors to lie along, or -1 for whichever is long enough.
    int binned              # An adaptive axis whose windows are all in one box, or -1.
    const BinList* bins     # Those windows, or NULL.
    bint last               # Its labels become indices. Until then they count from the start of an ordinary window.
    View views[3]
    const char* earlier_labels
    Scout* scout            # Or NULL.


cdef inline Py_ssize_t lanes_of(const Pass* now) noexcept nogil:
    return now.loops.vector_bytes // size_of(search_lane(now.search.type))


cdef inline Py_ssize_t advance_of(const Axis* axis, const Run* run) noexcept nogil:
    """Give the stride, which for adaptive windows is only an estimate."""
    return max(run.count - 1, 1) if axis.adaptive else axis.stride


cdef void search_box(const Pass* now, const Tile* tile, const Run* runs) noexcept nogil:
    cdef const Axis* axis
    cdef Py_ssize_t offset[4]
    cdef Py_ssize_t stride[AXES][4]
    cdef Py_ssize_t outer, inner, weight, size = size_of(now.search.type)
    cdef int order[AXES]
    cdef int a, operand
    cdef Taps taps[2]
    cdef Lines lines
    cdef Contest contests[2]
    cdef Contest* contest = contests
    memset(contest, 0, sizeof(Contest))
    offset[SOURCE] = offset[TARGET] = offset[EXTRA] = 0
    offset[INDEX] = tile.offset[INDEX] if now.last else 0
    for a in range(AXES):
        axis = &now.grid.axes[a]
        weight = 0 if now.search.by_window else axis.strides[INDEX]
        for operand in range(3):
            stride[a][operand] = now.views[operand].stride[a]
            offset[operand] += (runs[a].first if operand == SOURCE else runs[a].at) * stride[a][operand]
        if a == now.turned:
            stride[a][SOURCE] = size
        elif now.axes >> a & 1:
            stride[a][SOURCE] *= advance_of(axis, &runs[a])
        offset[INDEX] += runs[a].clipped * axis.dilation * weight
        # The last pass adds where windows start. It cannot step to adaptive ones, so their own pass adds those.
        weight *= now.axes >> a & 1 if axis.adaptive else <int>now.last
        stride[a][INDEX] = 0 if axis.adaptive else axis.stride * weight
        offset[INDEX] += window_start(axis, tile.start[a] + runs[a].at) * weight
    order_axes(runs, choose_line(now, runs), now.binned, order)
    if now.turned >= 0 and now.binned < 0 and not suits_rows_abreast(runs[order[3]].length):
        if runs[order[2]].length > runs[order[3]].length:  # A turned tile is in cache, so any order will do.
            order[2], order[3] = order[3], order[2]
    lines.planes, lines.rows, lines.length = runs[order[2]].length, runs[order[3]].length, runs[order[4]].length
    for operand in range(3):
        lines.plane[operand], lines.row[operand] = stride[order[2]][operand], stride[order[3]][operand]
        lines.step[operand] = stride[order[4]][operand]
    contest.index_plane, contest.index_row = stride[order[2]][INDEX], stride[order[3]][INDEX]
    contest.index_step = stride[order[4]][INDEX]
    contest.narrow, contest.dense = now.search.by_window if now.last else size < 8, now.search.dense
    contest.earlier_values, contest.earlier_labels = now.views[SOURCE].data, now.earlier_labels
    contest.scout, contest.bins = now.scout, now.bins
    find_taps(now, runs, taps)
    cdef bint vectorised
    if now.binned < 0:
        vectorised = list_for_vectors(now, 0, taps[0], &lines, contest)
    else:
        vectorised = list_for_bins(now, order[4] == now.binned, taps, &lines, contests)
    for outer in range(runs[order[0]].length):
        for inner in range(runs[order[1]].length):
            for operand in range(3):
                lines.data[operand] = now.views[operand].data + offset[operand]
                lines.data[operand] += outer * stride[order[0]][operand] + inner * stride[order[1]][operand]
            contest.index = offset[INDEX] + outer * stride[order[0]][INDEX] + inner * stride[order[1]][INDEX]
            if vectorised:
                now.loops.argmax(now.op, now.search.type, &lines, contest)
            else:
                search_by_size(now.search, &lines, taps, contest)


cdef int choose_line(const Pass* now, const Run* runs) noexcept nogil:
    """Give the axis for vectors to lie along: unless the pass has one, the innermost that fills a vector."""
    cdef Py_ssize_t lanes = lanes_of(now), taps = runs[D].count * runs[H].count * runs[W].count
    cdef bint takes_bins = now.earlier_labels == NULL and taps <= now.search.most_taps
    cdef int a, along = C
    if now.along >= 0:
        return now.along
    if now.search.lengthwise and now.binned >= 0:
        return C
    for a in range(AXES):
        if a == now.binned:
            along = a if takes_bins and runs[a].length >= lanes else along
        elif runs[a].length >= lanes or runs[along].length < min(runs[a].length, lanes):
            along = a
    return along


cdef void order_axes(const Run* runs, int along, int binned, int* order) noexcept nogil:
    """Put first the axes of one window, and last the binned one and that of the line."""
    cdef int a, count = 0
    for a in range(AXES):
        if a != along and a != binned and runs[a].length == 1:
            order[count] = a
            count += 1
    for a in range(AXES):
        if a != along and a != binned and runs[a].length > 1:
            order[count] = a
            count += 1
    if count < C:
        order[count] = binned
    order[C] = along
