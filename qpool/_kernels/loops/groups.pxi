# Short windows that are contiguous in memory. The code for a group of them is unrolled, so that their totals stay in
# registers. Reading a group side by side would take fewer branches, but twice as long from memory.

cdef struct Member:
    # A window of a group: some whole loads, and then one at offset `last`, which may need a mask.
    Py_ssize_t loads, last, step
    vec inside


cdef inline vec take_two(Op op, Type type, const char* source) noexcept nogil:
    return take_more(op, type, take(op, type, source, NULL), source + load_size(op, type))


cdef inline vec reduce_member(Op op, Type type, const Member* window, const char** place) noexcept nogil:
    """Reduce the window at a place to one vector, and move on to the next."""
    cdef Type lane = step_lane(op, type)
    cdef Py_ssize_t step = load_size(op, type), more = window.loads - 1
    cdef const char* start = place[0]
    cdef const char* source = start + step
    cdef vec total, four
    place[0] = opaque(start + window.step)
    if not window.loads:
        return settle(op, type, take(op, type, start, &window.inside))
    total = take(op, type, start, NULL)
    if more & 1:
        total, source = take_more(op, type, total, source), source + step
    if more & 2:
        total, source = combine(op, lane, total, take_two(op, type, source)), source + 2 * step
    for _ in range(more >> 2):
        four = combine(op, lane, take_two(op, type, source), take_two(op, type, source + 2 * step))
        total, source = combine(op, lane, total, four), opaque(source + 4 * step)
    if op < SUM:
        return take_more(op, type, total, start + window.last)
    return settle(op, type, combine(op, lane, total, take(op, type, start + window.last, &window.inside)))


cdef inline void reduce_two_members(
    Op op, Type type, const Member* window, const char** place, vec* totals
) noexcept nogil:
    totals[0] = reduce_member(op, type, window, place)
    totals[1] = reduce_member(op, type, window, place)


cdef inline void reduce_groups_of(Op op, Type type, Py_ssize_t loads, const Segments* segments) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef int together = min(MOST_TOGETHER, lanes_in(lane))
    cdef Py_ssize_t first = 0
    cdef Member window
    cdef vec totals[MOST_TOGETHER]
    cdef const char* place
    window.loads, window.last, window.step = loads, segments.size - load_size(op, type), segments.source_step
    window.inside = last_mask(op, type, segments.size)
    while first >= 0:
        place = segments.source + first * window.step
        reduce_two_members(op, type, &window, &place, totals)  # gcc does not unroll a loop that holds another.
        if together > 2:
            reduce_two_members(op, type, &window, &place, totals + 2)
        if together > 4:
            reduce_two_members(op, type, &window, &place, totals + 4)
            reduce_two_members(op, type, &window, &place, totals + 6)
        put_segments(op, lane, segments, first, together, 0, totals)
        first = next_block(first, together, segments.count - together)


cdef inline void reduce_groups(Op op, Type type, Segments segments) noexcept nogil:
    """Requires at least MOST_TOGETHER windows, none empty."""
    cdef Py_ssize_t loads = (segments.size - 1) // load_size(op, type)
    if loads <= 0:
        reduce_groups_of(op, type, 0, &segments)
    elif loads == 1 and is_tuned(op, type):
        reduce_groups_of(op, type, 1, &segments)
    elif loads == 2 and is_tuned(op, type):
        reduce_groups_of(op, type, 2, &segments)
    elif loads == 3 and is_tuned(op, type):
        reduce_groups_of(op, type, 3, &segments)
    else:
        reduce_groups_of(op, type, loads, &segments)
