# Short windows that are contiguous in memory. The code for a group of them is unrolled, so that their totals stay in
# registers. Reading a group side by side would take fewer branches, but twice as long from memory.

cdef inline const char* reduce_two_members(
    Op op, Type type, const char* place, Py_ssize_t step, const Loads* loads, vec* totals
) noexcept nogil:
    """Give the place of the next window."""
    totals[0] = reduce_segment(op, type, place, loads)
    place = opaque(place + step)
    totals[1] = reduce_segment(op, type, place, loads)
    return opaque(place + step)


cdef inline void reduce_groups_of(Op op, Type type, Py_ssize_t whole, const Segments* segments) noexcept nogil:
    """`whole` is the number of whole loads in a window, as a constant if they are few."""
    cdef Type lane = lane_of(op, type)
    cdef int together = min(MOST_TOGETHER, lanes_in(lane))
    cdef Py_ssize_t groups = groups_of(together, segments.count), step = segments.source_step, first
    cdef Py_ssize_t half = first_half(groups, segments.two_streams) * together  # The groups go as a Tour does.
    cdef Py_ssize_t jump = half or together, two_jumps = together if half else 2 * together, start = 0
    cdef Loads loads = loads_of(op, type, segments.size)
    cdef vec totals[MOST_TOGETHER]
    cdef const char* place
    loads.whole, loads.last = whole, loads.last if whole else 0
    for _ in range(groups):
        first = min(start, segments.count - together)
        # gcc does not unroll a loop that holds another.
        place = reduce_two_members(op, type, segments.source + first * step, step, &loads, totals)
        if together > 2:
            place = reduce_two_members(op, type, place, step, &loads, totals + 2)
        if together > 4:
            place = reduce_two_members(op, type, place, step, &loads, totals + 4)
            reduce_two_members(op, type, place, step, &loads, totals + 6)
        put_segments(op, lane, segments, first, together, 0, totals)
        start, jump = start + jump, two_jumps - jump


cdef inline void reduce_unrolled_groups(
    Op op, Type type, int most, Py_ssize_t whole, const Segments* segments
) noexcept nogil:
    """`whole` is above zero, and among the four counts that end with the constant `most`."""
    if whole == most:
        reduce_groups_of(op, type, most, segments)
    elif whole == most - 1:
        reduce_groups_of(op, type, most - 1, segments)
    elif whole == most - 2 or most == 3:
        reduce_groups_of(op, type, most - 2, segments)
    else:
        reduce_groups_of(op, type, most - 3, segments)


cdef inline void reduce_groups(Op op, Type type, Segments segments) noexcept nogil:
    """Requires at least MOST_TOGETHER windows, none empty."""
    cdef Py_ssize_t whole = (segments.size - 1) // load_size(op, type)
    if whole <= 0:
        reduce_groups_of(op, type, 0, &segments)
    else:
        reduce_groups_of(op, type, whole, &segments)


cdef inline void reduce_groups_by_size(Op op, Type type, Segments segments) noexcept nogil:
    """As `reduce_groups`. Unrolling the loads of each window saves about a tenth."""
    cdef Py_ssize_t whole = (segments.size - 1) // load_size(op, type)
    if 0 < whole <= 3 and is_tuned(op, type):
        reduce_unrolled_groups(op, type, 3, whole, &segments)
    elif 3 < whole <= 7 and is_tuned(op, type) and VECTOR_BYTES == 32:
        reduce_unrolled_groups(op, type, 7, whole, &segments)
    else:
        reduce_groups(op, type, segments)
