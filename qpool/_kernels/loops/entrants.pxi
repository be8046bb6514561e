# How an argmax loads elements into lanes of 32 or 64 bits, and stores the winners.
#
# Labels always have 32 bits. In a wider lane they are the low half, and the high half means nothing.

cdef enum Access:
    EARLIER      # The contiguous winners of an earlier pass.
    CONTIGUOUS, SCATTERED
    EVERY_THIRD, EVERY_FOURTH  # For 32-bit lanes.
    BINNED       # Each lane has an adaptive window, from a list.
    EVERY_OTHER  # From here on, windows are searched in the order of lanes that `alternate` gives.
    SQUARE_BY_ROWS, SQUARE_BY_COLUMNS  # 2 x 2 at a stride of two along a line, in either order of taps.


cdef inline Py_ssize_t search_lanes(Type type) noexcept nogil:
    return lanes_in(search_lane(type))


cdef inline vec widen(Type type, const void* source) noexcept nogil:
    return load_once(source) if size_of(type) >= 4 else load_widened(type, search_lane(type), source)


cdef inline vec widen_up_to(Type type, const char* source, int needed) noexcept nogil:
    """Give the first `needed` 32-bit lanes, all but at most four. Reads before `source`, and not after them."""
    cdef int unneeded = lanes_in(I32) - needed
    cdef vec earlier = widen(type, source - unneeded * size_of(type))
    return join_pieces(earlier, pieces_after(earlier, earlier), 4 * unneeded)


cdef inline vec load_tap(Type type, Access access, const char* source, Py_ssize_t step) noexcept nogil:
    """Load one element for each lane, and no byte outside the first to the last of them."""
    cdef Py_ssize_t lanes = search_lanes(type), size = size_of(type), advance = lanes * size
    cdef vec first, second
    if access <= CONTIGUOUS:
        return widen(type, source)
    if access == EVERY_OTHER:
        # The second load starts one element early, so it ends on the last that is needed and holds them in odd lanes.
        first = widen(type, source)
        second = widen(type, source + advance - size)
        return even_then_odd(size_of(search_lane(type)), first, second)
    if access == EVERY_THIRD:
        second = widen_up_to(type, source + 2 * advance, lanes - 2)
        return every_third(4, 0, widen(type, source), widen(type, source + advance), second)
    if access == EVERY_FOURTH:
        first = halve(MAX, I32, False, widen(type, source), widen(type, source + advance))
        second = widen_up_to(type, source + 3 * advance, lanes - 3)
        return halve(MAX, I32, False, first, halve(MAX, I32, False, widen(type, source + 2 * advance), second))
    return gather_lanes(type, opaque(source), step)


cdef inline void load_pairs(Type type, const char* source, vec* pair) noexcept nogil:
    """Give the even and the odd elements of two vectors, both in the order that `in_order` takes."""
    cdef vec first = widen(type, source), second = widen(type, source + search_lanes(type) * size_of(type))
    cdef int size = size_of(search_lane(type))
    pair[0], pair[1] = alternate(0, size, first, second), alternate(1, size, first, second)


cdef inline void store_lanes(Type type, char* target, Py_ssize_t step, int size, vec v, int pitch) noexcept nogil:
    """Write `size` bytes for each lane. In the vector, they are `pitch` bytes apart."""
    cdef Py_ssize_t lane
    if step == size == pitch:
        memcpy(target, &v, search_lanes(type) * size)
        return
    for lane in range(search_lanes(type)):
        memcpy(target + lane * step, <const char*>&v + lane * pitch, size)


cdef inline void store_values(Type type, char* target, Py_ssize_t step, vec best) noexcept nogil:
    cdef vec packed = best
    if type == F16:
        store_halves(&packed, best)
    elif size_of(type) < 4:
        packed = low_parts(size_of(type), best)
    store_lanes(type, target, step, size_of(type), packed, size_of(type))


cdef inline void store_narrow_indices(
    Type type, char* target, Py_ssize_t step, bint alternated, vec labels, int32_t first
) noexcept nogil:
    labels = add(I32, in_order(labels) if alternated else labels, splat_i32(first))
    store_lanes(type, target, step, 4, labels, size_of(search_lane(type)))


cdef inline void store_indices(
    Type type, char* target, Py_ssize_t step, bint alternated, vec labels, vec first, const int64_t* growth
) noexcept nogil:
    """The index of each lane's first tap is its `growth` more than `first`, which has 64-bit lanes."""
    cdef Py_ssize_t half, lane
    cdef vec wide
    for half in range(search_lanes(type) // lanes_in(I64)):
        lane = half * lanes_in(I64)
        if size_of(type) == 8:
            wide = both(in_order(labels) if alternated else labels, splat_i64(UINT32_MAX))
        else:
            wide = widen_half(half, labels) if alternated else interleave(half, 4, labels, splat_i32(0))
        store_lanes(I64, target + lane * step, step, 8, add(I64, wide, add(I64, first, load(growth + lane))), 8)
