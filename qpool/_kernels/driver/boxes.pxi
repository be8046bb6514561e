# One box of like windows in a pass of an argmax. It goes to a vector loop along whichever axis is long enough, or else
# to the scalar loop.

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


cdef inline Py_ssize_t lanes_of(const Pass* now) noexcept nogil:
    return now.loops.vector_bytes // size_of(search_lane(now.search.type))


cdef inline Py_ssize_t advance_of(const Axis* axis, const Run* run) noexcept nogil:
    """Give the stride, which for adaptive windows is only an estimate."""
    return max(run.count - 1, 1) if axis.adaptive else axis.stride


cdef void gather_bins(const Pass* now, const Tile* tile, Run* run, BinList* listed) noexcept nogil:
    """Make the tile's first run along the binned axis stand for all its windows, with the taps of the longest."""
    cdef const Axis* axis = &now.grid.axes[now.binned]
    cdef Bins bins = bins_from(axis, tile.start[now.binned])
    cdef Py_ssize_t step = now.views[SOURCE].stride[now.binned], origin = bins.start, i, at
    run.length, run.count = tile.extent[now.binned], axis.kernel
    for i in range(run.length):
        at = bins.start - origin
        listed.start[i], listed.late_start[i] = at * step, (at + pass_bin(&bins) - axis.kernel) * step
        listed.label[i] = listed.wide_label[i] = at * axis.strides[INDEX]


cdef void search_box(const Pass* now, const Tile* tile, const Run* runs) noexcept nogil:
    cdef const Axis* axis
    cdef Py_ssize_t offset[4]
    cdef Py_ssize_t stride[AXES][4]
    cdef Py_ssize_t outer, inner, weight, size = size_of(now.search.type)
    cdef int order[AXES]
    cdef int a, operand
    cdef Py_ssize_t leads[MOST_LEADS]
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
    contest.leads, contest.bins = leads, now.bins
    find_taps(now, runs, order[4], taps)
    cdef bint reads_input = now.turned < 0 and now.earlier_labels == NULL
    if now.search.streamed and reads_input and 0 < lines.step[SOURCE] <= 4 * size:
        contest.lead_count = list_leads(taps, &lines, leads)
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


cdef void find_taps(const Pass* now, const Run* runs, int along, Taps* taps) noexcept nogil:
    cdef const Axis* axis
    cdef int i, a
    for i in range(3):
        a = now.search.order[i]
        axis = &now.grid.axes[a]
        taps.count[i] = runs[a].count
        taps.step[i] = axis.dilation * now.views[SOURCE].stride[a]
        taps.label[i] = axis.dilation * axis.strides[INDEX]
        # A padded tap repeats the edge, so the first real tap wins under the padding's lowest number.
        taps.late[i] = runs[a].clipped * axis.strides[INDEX] if now.search.by_window else 0
        taps.shared[i] = max(runs[a].count - (1 if a == along else advance_of(axis, &runs[a])), 0)


cdef bint list_for_vectors(const Pass* now, int place, Taps taps, const Lines* lines, Contest* contest) noexcept nogil:
    """Give the contest its taps and return True, if a vector loop can take these lines."""
    cdef Py_ssize_t lanes = lanes_of(now), size = size_of(now.search.type)
    contest.run = take_run(&taps, lanes) if now.search.lengthwise else 0
    contest.run_step, contest.run_label = taps.step[2], taps.label[2]
    if taps.count[0] * taps.count[1] * taps.count[2] > now.search.most_taps:
        return False
    if not contest.run and (lines.length < lanes or contest.earlier_labels != NULL and lines.step[SOURCE] != size):
        return False
    contest.taps = <Py_ssize_t*>tap_list(now, place)
    contest.labels = <int32_t*>(contest.taps + now.search.most_taps)
    contest.tap_count = list_taps(&taps, <Py_ssize_t*>contest.taps, <int32_t*>contest.labels)
    return True


cdef inline char* tap_list(const Pass* now, int place) noexcept nogil:
    return now.scratch + place * tap_list_bytes(now.search.most_taps)


cpdef Py_ssize_t tap_list_bytes(Py_ssize_t taps) noexcept nogil:
    return (taps * (sizeof(Py_ssize_t) + sizeof(int32_t)) + ALIGNMENT - 1) & -ALIGNMENT


cdef bint list_for_bins(const Pass* now, bint across, Taps* taps, const Lines* lines, Contest* contests) noexcept nogil:
    """The same where the lanes lie `across` bins. Or else the rows are bins, and the short ones get taps too."""
    cdef int binned = 0 if now.search.order[0] == now.binned else 1 if now.search.order[1] == now.binned else 2
    if across:
        contests.lateness = <int32_t*>tap_list(now, 1)
        list_lateness(taps, binned, <int32_t*>contests.lateness)
        return list_for_vectors(now, 0, taps[0], lines, contests)
    taps[1], contests[1] = taps[0], contests[0]
    taps[0].count[binned] -= 1
    if not list_for_vectors(now, 0, taps[0], lines, &contests[0]):
        return False
    return list_for_vectors(now, 1, taps[1], lines, &contests[1]) and (contests[0].run > 0) == (contests[1].run > 0)


cdef int choose_line(const Pass* now, const Run* runs) noexcept nogil:
    """Give the axis for vectors to lie along: unless the pass has one, the innermost that fills a vector."""
    cdef Py_ssize_t lanes = lanes_of(now), taps = runs[D].count * runs[H].count * runs[W].count
    cdef bint takes_bins = now.earlier_labels == NULL and taps <= now.search.most_taps
    cdef int a, along = C
    if now.along >= 0 or now.search.lengthwise and now.binned >= 0:
        return now.along if now.along >= 0 else C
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
