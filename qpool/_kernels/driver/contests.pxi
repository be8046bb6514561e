# What a box of an argmax lists for the loops: its taps and, along an adaptive axis, its bins.

cdef enum:
    SPARSEST_VECTOR = 6  # The scalar loop takes a box that would leave more lanes than this to each window.


cdef void gather_bins(const Pass* now, const Tile* tile, Run* run, BinList* listed) noexcept nogil:
    """Make the tile's first run along the binned axis stand for all its windows, with the taps of the longest."""
    cdef const Axis* axis = &now.grid.axes[now.binned]
    cdef Bins bins = bins_from(axis, tile.start[now.binned])
    cdef Py_ssize_t step = now.views[SOURCE].stride[now.binned], origin = bins.start, i, at
    run.length, run.count = tile.extent[now.binned], axis.kernel
    for i in range(run.length):
        at = bins.start - origin
        listed.start[i], listed.late_start[i] = at * step, (at + pass_bin(&bins) - axis.kernel) * step
        listed.label[i] = at * axis.strides[INDEX]


cdef void find_taps(const Pass* now, const Run* runs, Taps* taps) noexcept nogil:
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


cdef bint list_for_vectors(const Pass* now, int place, Taps taps, const Lines* lines, Contest* contest) noexcept nogil:
    """Give the contest its taps and return True, if a vector loop can take these lines."""
    cdef Py_ssize_t lanes = lanes_of(now)
    contest.run = take_run(&taps, lanes) if now.search.lengthwise else 0
    contest.run_step, contest.run_label = taps.step[2], taps.label[2]
    if taps.count[0] * taps.count[1] * taps.count[2] > now.search.most_taps:
        return False
    if not contest.run and lines.planes * lines.rows * lines.length * SPARSEST_VECTOR < lanes:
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
    """As `list_for_vectors`. Unless the lanes lie `across` bins, the rows are bins, and short ones get taps too."""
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
