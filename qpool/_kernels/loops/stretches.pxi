# Reduces a window that is contiguous in memory to one vector.

cdef struct Stretch:
    const char* source
    Py_ssize_t size


cdef struct Loads:
    # Those of a short window: some whole ones, and then one at offset `last`, which may need a mask.
    Py_ssize_t whole, last
    vec inside


cdef inline Py_ssize_t bytes_left(const Stretch* stretch, const char* place) noexcept nogil:
    return stretch.source + stretch.size - place


cdef inline Py_ssize_t load_size(Op op, Type type) noexcept nogil:
    """Give the bytes that one load takes. Codes are summed with their neighbours, and not widened one by one."""
    return VECTOR_BYTES // 2 if type == F16 and op >= SUM else VECTOR_BYTES


cdef inline bint is_long_segment(Op op, Type type, Py_ssize_t size) noexcept nogil:
    return size > 4 * SEGMENT_ROUNDS * load_size(op, type)


cdef inline Type step_lane(Op op, Type type) noexcept nogil:
    """Give the lanes in which a few loads are combined."""
    cdef bint pairs_of_bytes = type == I8 or type == U8 and BYTES_IN_A_SUM == 2
    return lane_of(SUM if op == WIDE_SUM and pairs_of_bytes else op, type)


cdef inline vec take(Op op, Type type, const char* source, const vec* inside) noexcept nogil:
    """Load the elements that are inside a mask, if there is one."""
    cdef bint summed = type <= I16 and lane_of(op, type) != type
    cdef vec v = load(source) if summed else load_lanes(op, type, source)
    if inside != NULL:
        v = choose(inside[0], v, identity(op, lane_of(op, type)))
    return v if not summed else byte_sums(v) if type == U8 else pair_sums(type, v)


cdef inline vec take_bytes(Op op, Type type, const char* source, uint64_t mask) noexcept nogil:
    """As `take`, with a bit for each byte that may be read. Not for float16."""
    cdef vec v = load_bytes(identity(op, lane_of(op, type)), source, mask)
    return take(op, type, <const char*>&v, NULL)


cdef inline vec take_more(Op op, Type type, vec total, const char* source) noexcept nogil:
    if type == F16:
        return take_in(op, type, total, source)
    return combine(op, step_lane(op, type), total, take(op, type, source, NULL))


cdef inline vec settle(Op op, Type type, vec v) noexcept nogil:
    """Go from `step_lane` to the lanes of the result."""
    return v if step_lane(op, type) == lane_of(op, type) else pair_sums(step_lane(op, type), v)


cdef inline vec trailing_mask(Op op, Type type, Py_ssize_t size) noexcept nogil:
    """Give the mask for the load that ends `size` bytes, and so overlaps the one before."""
    return trailing_bytes(((size - 1) % load_size(op, type) + 1) * (VECTOR_BYTES // load_size(op, type)))


cdef inline vec take_two(Op op, Type type, const char* source) noexcept nogil:
    return take_more(op, type, take(op, type, source, NULL), source + load_size(op, type))


cdef inline Loads loads_of(Op op, Type type, Py_ssize_t size) noexcept nogil:
    """For a window that is not empty. If it is shorter than a load, its only one runs over its end."""
    cdef Py_ssize_t step = load_size(op, type)
    cdef Loads loads
    loads.whole, loads.last = <size_t>(size - 1) // step, max(size - step, 0)
    loads.inside = leading_bytes(size * (VECTOR_BYTES // step)) if size < step else trailing_mask(op, type, size)
    return loads


cdef inline vec reduce_segment(Op op, Type type, const char* start, const Loads* loads) noexcept nogil:
    """Reduce a window to one vector, strictly in order.

    Measured: a single load that runs ahead of the others makes reading from memory a third slower.
    """
    cdef Type lane = step_lane(op, type)
    cdef Py_ssize_t step = load_size(op, type), more = loads.whole - 1
    cdef const char* source = start + step
    cdef vec total, four
    if not loads.whole:
        return settle(op, type, take(op, type, start + loads.last, &loads.inside))
    total = take(op, type, start, NULL)
    if more & 1:
        total, source = take_more(op, type, total, source), source + step
    if more & 2:
        total, source = combine(op, lane, total, take_two(op, type, source)), source + 2 * step
    for _ in range(more >> 2):
        four = combine(op, lane, take_two(op, type, source), take_two(op, type, source + 2 * step))
        total, source = combine(op, lane, total, four), opaque(source + 4 * step)
    if op < SUM:
        return take_more(op, type, total, start + loads.last)
    return settle(op, type, combine(op, lane, total, take(op, type, start + loads.last, &loads.inside)))


cdef inline vec unskewed(vec v, size_t skew) noexcept nogil:
    """Turn the lanes back by so many bytes."""
    return permute(4, v, v, add(I32, lane_numbers(), splat_i32(skew // 4)))


cdef inline vec reduce_cache_lines(
    Op op, Type type, const char* source, Py_ssize_t size, Py_ssize_t lead
) noexcept nogil:
    """Reduce a window of at least a vector by aligned loads, of which the first and the last two are masked.

    So no branch follows the address. Nor do the bits of a float sum, as in `reduce_blocks`.
    """
    cdef Type lane = step_lane(op, type)
    cdef size_t skew = <size_t>source % VECTOR_BYTES, left = skew + <size_t>size % VECTOR_BYTES
    cdef const char* line = source - skew + VECTOR_BYTES
    cdef const char* end = source - skew + (size & -VECTOR_BYTES)
    cdef vec even = identity(op, lane), odd = take_bytes(op, type, line - VECTOR_BYTES, ~<uint64_t>0 << skew)
    if lead:
        prefetch_block(source + lead, 3 * VECTOR_BYTES)
    if not size & VECTOR_BYTES:
        even, odd, line = odd, take(op, type, line, NULL), line + VECTOR_BYTES
    while line != end:
        if lead:
            prefetch_block(line + VECTOR_BYTES + lead, 2 * VECTOR_BYTES)
        even, odd = take_more(op, type, even, line), take_more(op, type, odd, line + VECTOR_BYTES)
        line += 2 * VECTOR_BYTES
    even = combine(op, lane, even, take_bytes(op, type, end, lowest_bits(left)))
    left -= min(left, <size_t>VECTOR_BYTES)
    odd = combine(op, lane, odd, take_bytes(op, type, end + VECTOR_BYTES, lowest_bits(left)))
    even = combine(op, lane, even, odd)
    return unskewed(even, skew) if sums_floats(op, lane) else settle(op, type, even)


cdef inline void reduce_blocks(
    Op op, Type type, int ways, const char** sources, Py_ssize_t rounds, Py_ssize_t lead, vec* totals
) noexcept nogil:
    """Take rounds of eight loads from each of one or two sources.

    The bits of a float sum must not follow its address. So where masks let its loads be aligned, each element only goes
    to a lane `skew` further on in the ring of chains. Those are joined in a way that no turn of the ring changes.
    """
    cdef Type lane = step_lane(op, type)
    cdef Py_ssize_t step = load_size(op, type)
    cdef vec block[8]
    cdef vec* four
    cdef bint aligns = HAS_PERMUTE and type == F32 and op >= SUM and ways == 1
    cdef int chains = 2 if ways == 2 and type <= I16 else 4  # More would spill.
    cdef int skew = <size_t>sources[0] % VECTOR_BYTES // 4 * aligns, turn, way, j
    cdef uint64_t first_mask = ~<uint64_t>0 << skew, mask = first_mask
    sources[0] -= 4 * skew
    for j in range(4 * ways):
        block[j] = identity(op, lane)
    # If gcc saw how few the rounds are, it would unroll them, and no load would have a stride that prefetchers follow.
    cdef const char* end = opaque(sources[0] + rounds * 8 * step)
    while sources[0] != end:
        if lead:
            prefetch_block(sources[0] + lead, 8 * step)  # Keeps memory busy while a window is finished.
        if aligns:
            block[0], mask = take_in_some(op, type, block[0], sources[0], mask), ~<uint64_t>0
        for j in range(4 * ways if type == F16 else 0):
            block[j] = combine_lanes_of(op, type, block[j], take_two(op, type, sources[j // 4] + j % 4 * 2 * step))
        for turn in range(aligns, 0 if type == F16 else 8 * ways):
            way, j = turn // 4 % ways, turn // (4 * ways) * 4 + turn % 4
            block[4 * way + j % chains] = take_more(op, type, block[4 * way + j % chains], sources[way] + j * step)
        for way in range(ways):
            sources[way] += 8 * step
    if aligns:
        block[0] = take_in_some(op, type, block[0], sources[0], ~first_mask)
        sources[0] += 4 * skew
    for way in range(ways):
        four = &block[4 * way]
        four[0] = combine(op, lane, combine(op, lane, four[0], four[2]), combine(op, lane, four[1], four[3]))
        if aligns:
            four[0] = unskewed(four[0], 4 * skew)
        totals[way] = combine(op, lane_of(op, type), totals[way], settle(op, type, four[0]))


cdef inline void reduce_long_segments(
    Op op, Type type, int ways, const Stretch* stretches, Py_ssize_t lead, vec* results
) noexcept nogil:
    """Reduce one stretch or two at once, in blocks that bound the error of a sum."""
    cdef Py_ssize_t step = load_size(op, type), whole = stretches[0].size, head, rounds, left
    cdef const char* sources[2]
    cdef vec totals[2]
    cdef vec inside
    cdef Loads rest
    cdef int way
    for way in range(ways):
        sources[way], totals[way] = stretches[way].source, identity(op, lane_of(op, type))
        head = -<size_t>sources[way] & (step - 1)
        if (op < SUM or type < F16) and head:  # The order of a float sum must not follow its address.
            inside = leading_bytes(head * (VECTOR_BYTES // step))
            totals[way] = settle(op, type, take(op, type, sources[way], &inside))
            sources[way] += head
        whole = min(whole, bytes_left(&stretches[way], sources[way]))
    whole //= 8 * step
    while whole:
        rounds = min(whole, SEGMENT_ROUNDS) if op >= SUM else whole
        whole -= rounds
        reduce_blocks(op, type, ways, sources, rounds, lead, totals)
    for way in range(ways):
        results[way], left = totals[way], bytes_left(&stretches[way], sources[way])
        if left:
            if lead:
                prefetch_block(sources[way] + lead, 8 * step)
            rest.whole, rest.last, rest.inside = <size_t>(left - 1) // step, left - step, trailing_mask(op, type, left)
            results[way] = combine(op, lane_of(op, type), totals[way], reduce_segment(op, type, sources[way], &rest))
