# One box of like windows in a pass of an argmax. It goes to a vector loop along whichever axis is long enough, or else
# to the scalar loop.

cdef struct Pass:
    const Grid* grid
    const Search* search
    const Loops* loops
    char* scratch           # For the list of taps.
    Op op
    int axes, turned
    int along               # The axis for vectors to lie along, or -1 for whichever is long enough.
    bint last               # Its labels become indices. Until then they count from the start of an ordinary window.
    View views[3]
    const int32_t* earlier_labels


cdef inline Py_ssize_t lanes_of(const Pass* now) noexcept nogil:
    return now.loops.vector_bytes // search_lane_size(now.search.type)


cdef void search_box(const Pass* now, const Tile* tile, const Run* runs) noexcept nogil:
    cdef const Axis* axis
    cdef Py_ssize_t offset[4]
    cdef Py_ssize_t stride[AXES][4]
    cdef Py_ssize_t outer, inner, weight, size = size_of(now.search.type)
    cdef int order[AXES]
    cdef int a, operand
    cdef Py_ssize_t leads[MOST_LEADS]
    cdef Taps taps
    cdef Lines lines
    cdef Contest contest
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
            stride[a][SOURCE] *= axis.stride
        offset[INDEX] += runs[a].clipped * axis.dilation * weight
        # The last pass adds where windows start. It cannot step to adaptive ones, so their own pass adds those.
        weight *= now.axes >> a & 1 if axis.adaptive else <int>now.last
        stride[a][INDEX] = axis.stride * weight
        offset[INDEX] += window_start(axis, tile.start[a] + runs[a].at) * weight
    order_axes(runs, lanes_of(now), now.along, order)
    lines.planes, lines.rows, lines.length = runs[order[2]].length, runs[order[3]].length, runs[order[4]].length
    for operand in range(3):
        lines.plane[operand], lines.row[operand] = stride[order[2]][operand], stride[order[3]][operand]
        lines.step[operand] = stride[order[4]][operand]
    contest.index_plane, contest.index_row = stride[order[2]][INDEX], stride[order[3]][INDEX]
    contest.index_step = stride[order[4]][INDEX]
    contest.narrow, contest.dense = now.search.by_window or not now.last, now.search.dense
    contest.earlier_values, contest.earlier_labels = now.views[SOURCE].data, now.earlier_labels
    find_taps(now, runs, order[4], &taps)
    cdef bint vectorised = list_for_vectors(now, taps, &lines, &contest)
    contest.leads, contest.lead_count = leads, 0
    cdef bint reads_input = now.turned < 0 and now.earlier_labels == NULL
    if now.search.streamed and reads_input and 0 < lines.step[SOURCE] <= 4 * size:
        contest.lead_count = list_leads(&taps, &lines, leads)
    for outer in range(runs[order[0]].length):
        for inner in range(runs[order[1]].length):
            for operand in range(3):
                lines.data[operand] = now.views[operand].data + offset[operand]
                lines.data[operand] += outer * stride[order[0]][operand] + inner * stride[order[1]][operand]
            contest.index = offset[INDEX] + outer * stride[order[0]][INDEX] + inner * stride[order[1]][INDEX]
            if vectorised:
                now.loops.argmax(now.op, now.search.type, &lines, &contest)
            else:
                search_by_size(now.search, &lines, &taps, &contest)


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
        taps.shared[i] = max(runs[a].count - (1 if a == along else axis.stride), 0)


cdef bint list_for_vectors(const Pass* now, Taps taps, const Lines* lines, Contest* contest) noexcept nogil:
    """Give the contest its taps and return True, if a vector loop can take these lines."""
    cdef Py_ssize_t lanes = lanes_of(now), size = size_of(now.search.type)
    contest.run = take_run(&taps, lanes) if now.search.lengthwise else 0
    contest.run_step, contest.run_label = taps.step[2], taps.label[2]
    if taps.count[0] * taps.count[1] * taps.count[2] > now.search.most_taps:
        return False
    if not contest.run and (lines.length < lanes or contest.earlier_labels != NULL and lines.step[SOURCE] != size):
        return False
    contest.taps = <Py_ssize_t*>now.scratch
    contest.labels = <int32_t*>(contest.taps + now.search.most_taps)
    contest.tap_count = list_taps(&taps, <Py_ssize_t*>contest.taps, <int32_t*>contest.labels)
    return True


cdef void order_axes(const Run* runs, Py_ssize_t lanes, int given, int* order) noexcept nogil:
    """Put last the given axis, or else the innermost that fills a vector, and first the axes of one window."""
    cdef int a, along = C, count = 0
    for a in range(AXES):
        if runs[a].length >= lanes or runs[along].length < min(runs[a].length, lanes):
            along = a
    along = along if given < 0 else given
    for a in range(AXES):
        if a != along and runs[a].length == 1:
            order[count] = a
            count += 1
    for a in range(AXES):
        if a != along and runs[a].length > 1:
            order[count] = a
            count += 1
    order[count] = along
