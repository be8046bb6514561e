# Windows that are contiguous in memory. Each is reduced to one vector, and then the vector to one element: for short
# windows several at once, so that every shuffle works on whole vectors.

cdef enum:
    MOST_TOGETHER = 8
    LONGEST_ABREAST = 800  # Measured: windows of more bytes than this are best read one after another.
    SHORTEST_ALIGNED = 440  # Measured: from this many bytes, aligned loads repay their masks.
    SHORTEST_HALVED = 131072  # Bytes. A tile has too few such windows to make two streams of them in pairs.

# How many groups of short windows to prefetch ahead. Measured: on Zen 4 two make reading up to a third slower.
cdef Py_ssize_t group_lead = 1 if is_zen4() else 2


cdef struct Segments:
    # Evenly spaced windows of one size in bytes.
    const char* source
    char* target
    Py_ssize_t count, size, source_step, target_step
    float divisor
    bint two_streams
    Py_ssize_t lead  # How far ahead to prefetch in a long window, or zero.
    Py_ssize_t channels, row_pixels  # For runs.pxi.


cdef struct Stretch:
    const char* source
    Py_ssize_t size


cdef struct Tour:
    # Goes through evenly spaced places: in order or, for two streams, from the first half and the second in turn.
    const char* place
    Py_ssize_t step, two_steps


cdef inline Py_ssize_t first_half(Py_ssize_t count, bint two_streams) noexcept nogil:
    return (count + 1) // 2 if two_streams else 0


cdef inline Tour tour_of(const char* first, Py_ssize_t step, Py_ssize_t half) noexcept nogil:
    return Tour(first, step * half, step) if half else Tour(first, step, 2 * step)


cdef inline void go_on(Tour* tour) noexcept nogil:
    tour.place, tour.step = opaque(tour.place + tour.step), tour.two_steps - tour.step


cdef inline Py_ssize_t bytes_left(const Stretch* stretch, const char* place) noexcept nogil:
    return stretch.source + stretch.size - place


cdef inline Py_ssize_t load_size(Type type) noexcept nogil:
    """Give the bytes that one load takes. Codes are summed with their neighbours, and not widened one by one."""
    return VECTOR_BYTES // 2 if type == F16 else VECTOR_BYTES


cdef inline bint is_long_segment(Type type, Py_ssize_t size) noexcept nogil:
    return size > 4 * SEGMENT_ROUNDS * load_size(type)


cdef inline Type step_lane(Op op, Type type) noexcept nogil:
    """Give the lanes in which a few loads are combined."""
    cdef bint pairs_of_bytes = type == I8 or type == U8 and BYTES_IN_A_SUM == 2
    return lane_of(SUM if op == WIDE_SUM and pairs_of_bytes else op, type)


cdef inline vec take_bytes(Op op, Type type, const char* source, uint64_t mask) noexcept nogil:
    """As `take`, with a bit for each byte that may be read. Not for float16."""
    cdef vec v = load_bytes(identity(op, lane_of(op, type)), source, mask)
    return take(op, type, <const char*>&v, NULL)


cdef inline vec take(Op op, Type type, const char* source, const vec* inside) noexcept nogil:
    """Load the elements that are inside a mask, if there is one."""
    cdef bint summed = type <= I16 and lane_of(op, type) != type
    cdef vec v = load(source) if summed else load_lanes(op, type, source)
    if inside != NULL:
        v = choose(inside[0], v, identity(op, lane_of(op, type)))
    return v if not summed else byte_sums(v) if type == U8 else pair_sums(type, v)


cdef inline vec take_more(Op op, Type type, vec total, const char* source) noexcept nogil:
    if type == F16:
        return take_in(op, type, total, source)
    return combine(op, step_lane(op, type), total, take(op, type, source, NULL))


cdef inline vec settle(Op op, Type type, vec v) noexcept nogil:
    """Go from `step_lane` to the lanes of the result."""
    return v if step_lane(op, type) == lane_of(op, type) else pair_sums(step_lane(op, type), v)


cdef inline vec trailing_mask(Type type, Py_ssize_t size) noexcept nogil:
    """Give the mask for the load that ends `size` bytes, and so overlaps the one before."""
    return trailing_bytes(((size - 1) % load_size(type) + 1) * (VECTOR_BYTES // load_size(type)))


cdef inline vec last_mask(Type type, Py_ssize_t size) noexcept nogil:
    """A window that is shorter than a load has only one, which runs over its end."""
    cdef Py_ssize_t step = load_size(type)
    return leading_bytes(size * (VECTOR_BYTES // step)) if size < step else trailing_mask(type, size)


cdef inline vec reduce_segment(
    Op op, Type type, const char* source, Py_ssize_t size, Py_ssize_t last, const vec* inside
) noexcept nogil:
    """Reduce a window to one vector, strictly in order, ending with a masked load at offset `last`.

    Measured: a single load that runs ahead of the others makes reading from memory a third slower.
    """
    cdef Type lane = step_lane(op, type)
    cdef Py_ssize_t step = load_size(type), count = <size_t>(size - 1) // step
    cdef const char* end = source + last
    cdef vec first = identity(op, lane)
    cdef vec chains[4]
    cdef int j
    if count & 1:
        first = take_more(op, type, first, source)
        source += step
    if count & 2:
        first = combine(op, lane, first, take_more(op, type, take(op, type, source, NULL), source + step))
        source += 2 * step
    if count >= 4:
        for j in range(4):
            chains[j] = take(op, type, source + j * step, NULL)
        for _ in range((count >> 2) - 1):
            source += 4 * step
            for j in range(4):
                chains[j] = take_more(op, type, chains[j], source + j * step)
        for j in range(2):
            chains[j] = combine(op, lane, chains[j], chains[j + 2])
        first = combine(op, lane, first, combine(op, lane, chains[0], chains[1]))
    return settle(op, type, combine(op, lane, first, take(op, type, opaque(end), inside)))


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
    odd = combine(op, lane, odd, take_bytes(op, type, end + VECTOR_BYTES, lowest_bits(max(left, 64) - 64)))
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
    cdef Py_ssize_t step = load_size(type)
    cdef vec block[8]
    cdef vec* four
    cdef bint aligns = HAS_PERMUTE and type == F32 and op >= SUM and ways == 1
    cdef int chains = 8 if type == F16 else 4, skew = <size_t>sources[0] % VECTOR_BYTES // 4 * aligns, turn, way, j
    cdef uint64_t first_mask = ~<uint64_t>0 << skew, mask = first_mask
    sources[0] -= 4 * skew
    for j in range(ways * chains):
        block[j] = identity(op, lane)
    # If gcc saw how few the rounds are, it would unroll them, and no load would have a stride that prefetchers follow.
    cdef const char* end = opaque(sources[0] + rounds * 8 * step)
    while sources[0] != end:
        if lead:
            prefetch_block(sources[0] + lead, 8 * step)  # Keeps memory busy while a window is finished.
        if aligns:
            block[0], mask = take_in_some(op, type, block[0], sources[0], mask), ~<uint64_t>0
        for turn in range(aligns, 8 * ways):
            way, j = turn // 4 % ways, turn // (4 * ways) * 4 + turn % 4
            block[4 * way + j % chains] = take_more(op, type, block[4 * way + j % chains], sources[way] + j * step)
        for way in range(ways):
            sources[way] += 8 * step
    if aligns:
        block[0] = take_in_some(op, type, block[0], sources[0], ~first_mask)
        sources[0] += 4 * skew
    for j in range(chains - 4):
        block[j] = combine(op, lane, block[j], block[j + 4])
    for way in range(ways):
        four = &block[4 * way]
        four[0] = combine(op, lane, combine(op, lane, four[0], four[2]), combine(op, lane, four[1], four[3]))
        if aligns:
            four[0] = unskewed(four[0], 4 * skew)
        totals[way] = combine(op, lane_of(op, type), totals[way], settle(op, type, four[0]))


cdef inline void reduce_long_segments(
    Op op, Type type, int ways, const Stretch* stretches, Py_ssize_t lead, vec* results
) noexcept nogil:
    """Reduce one stretch, or two at once unless they are float16, in blocks that bound the error of a sum."""
    cdef Py_ssize_t step = load_size(type), whole = stretches[0].size, head, rounds, left
    cdef const char* sources[2]
    cdef vec totals[2]
    cdef vec inside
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
            inside = trailing_mask(type, left)
            results[way] = combine(
                op, lane_of(op, type), totals[way], reduce_segment(op, type, sources[way], left, left - step, &inside)
            )


cdef inline int reduce_in_two_streams(Op op, Type type, Tour* tour, Py_ssize_t size, vec* results) noexcept nogil:
    """Reduce the next two windows of a tour, or the two halves of a very long one. Give the number of windows."""
    cdef Py_ssize_t middle = size // 2 & -VECTOR_BYTES
    cdef Stretch stretches[2]
    cdef vec totals[2]
    stretches[0], stretches[1] = Stretch(tour.place, size), Stretch(tour.place + tour.step, size)
    if size >= SHORTEST_HALVED:
        stretches[0].size, stretches[1] = middle, Stretch(tour.place + middle, size - middle)
    reduce_long_segments(op, type, 2, stretches, 0, totals)
    if size >= SHORTEST_HALVED:
        results[0] = combine(op, lane_of(op, type), totals[0], totals[1])
        go_on(tour)
        return 1
    results[0], results[1] = totals[0], totals[1]
    tour.place += tour.two_steps
    return 2


cdef inline vec merge(Op op, Type lane, int level, vec a, vec b) noexcept nogil:
    """Halve two vectors: within each 16 bytes, which is quicker, until a `level` leaves a window one lane of them."""
    if size_of(lane) << level < 16:
        return combine(op, lane, alternate(0, size_of(lane), a, b), alternate(1, size_of(lane), a, b))
    return combine(op, lane, alternate_pieces(0, a, b), alternate_pieces(1, a, b))


cdef inline vec collapse(Op op, Type lane, int count, vec* vectors, float divisor) noexcept nogil:
    """Reduce each of `count` vectors, a power of two, to one lane. Those come first in the result."""
    cdef int level, j
    for level in range(3):
        for j in range(MOST_TOGETHER >> level + 1):
            if j < count >> level + 1:
                vectors[j] = merge(op, lane, level, vectors[2 * j], vectors[2 * j + 1])
    for level in range(6):
        if count <= 1 << level < lanes_in(lane):
            vectors[0] = merge(op, lane, level, vectors[0], vectors[0])
    return divide_f32(vectors[0], splat_f32(divisor)) if op >= SUM and lane == F32 and divisor else vectors[0]


cdef inline void put_segments(
    Op op, Type lane, const Segments* segments, Py_ssize_t first, int count, Py_ssize_t half, vec* totals
) noexcept nogil:
    """If `half` is not zero, every second result is for a window that many further on."""
    cdef int together = min(MOST_TOGETHER, lanes_in(lane)), size = size_of(lane), j
    cdef vec results = collapse(op, lane, together, totals, segments.divisor)
    cdef Py_ssize_t window
    if segments.target_step == size and count == together and not half:
        memcpy(segments.target + first * size, &results, together * size)
    else:
        for j in range(count):
            window = (first + j >> 1) + (j & 1) * half if half else first + j
            memcpy(segments.target + window * segments.target_step, <char*>&results + j * size, size)


cdef inline void reduce_segments_abreast(Op op, Type type, Segments segments) noexcept nogil:
    """Requires at least MOST_TOGETHER windows, none empty."""
    cdef Type lane = lane_of(op, type)
    cdef int together = min(MOST_TOGETHER, lanes_in(lane))
    cdef Py_ssize_t advance = load_size(type), step = segments.source_step, first = 0, i
    cdef Py_ssize_t whole = (segments.size - 1) // advance, tail = max(segments.size - advance, 0)
    cdef Py_ssize_t ahead = group_lead * together * step
    cdef vec totals[MOST_TOGETHER]
    cdef vec inside = last_mask(type, segments.size)
    cdef const char* source
    cdef int j
    while first >= 0:
        source = segments.source + first * step
        for j in range(together):
            totals[j] = take(op, type, source + j * step + tail, &inside)
        for i in range(whole):
            # Several streams within a page defeat the hardware's prefetching.
            prefetch_block(source + ahead + i * (together - 1) * advance, together * advance)
            for j in range(together):
                totals[j] = take_more(op, type, totals[j], source + j * step)
            source += advance
        for j in range(together):
            totals[j] = settle(op, type, totals[j])
        put_segments(op, lane, &segments, first, together, 0, totals)
        first = next_block(first, together, segments.count - together)


cdef inline void reduce_segments_in_turn(Op op, Type type, Segments segments) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef int together = min(MOST_TOGETHER, lanes_in(lane)), count, j
    cdef Py_ssize_t first = 0, last = max(segments.size - load_size(type), 0)
    cdef Py_ssize_t half = first_half(segments.count, segments.two_streams)
    cdef Tour tour = tour_of(segments.source, segments.source_step, half)
    cdef vec kept[MOST_TOGETHER]
    cdef vec totals[MOST_TOGETHER]
    cdef vec inside = last_mask(type, segments.size)
    cdef Stretch window
    for j in range(together):
        kept[j] = identity(op, lane)
    while first < segments.count:
        count = min(together, segments.count - first)
        if type == F16 and op < SUM and segments.size >= SHORTEST_SCAN * VECTOR_BYTES:
            for j in range(count):
                kept[j] = scan_halves(op, tour.place, segments.size, segments.lead)
                go_on(&tour)
        elif is_long_segment(type, segments.size):
            j = 0
            while type != F16 and half and j + (segments.size < SHORTEST_HALVED) < count:
                j += reduce_in_two_streams(op, type, &tour, segments.size, &kept[j])
            for j in range(j, count):
                window = Stretch(tour.place, segments.size)
                reduce_long_segments(op, type, 1, &window, segments.lead, &kept[j])
                go_on(&tour)
        elif HAS_PERMUTE and type != F16 and segments.size >= SHORTEST_ALIGNED:
            for j in range(count):
                kept[j] = reduce_cache_lines(op, type, tour.place, segments.size, segments.lead)
                go_on(&tour)
        elif segments.size:
            for j in range(count):
                kept[j] = reduce_segment(op, type, tour.place, segments.size, last, &inside)
                go_on(&tour)
        for j in range(together):
            totals[j] = kept[j]
        put_segments(op, lane, &segments, first, count, half, totals)
        first += count


cdef inline void reduce_uneven_segments(Op op, Type type, Segments segments, Spans spans) noexcept nogil:
    """Take the windows from a list, in which none is empty or long. The source points at the first."""
    cdef Type lane = lane_of(op, type)
    cdef int together = min(MOST_TOGETHER, lanes_in(lane)), count, j
    cdef Py_ssize_t first = 0, size
    cdef vec kept[MOST_TOGETHER]
    cdef vec totals[MOST_TOGETHER]
    cdef vec inside
    cdef const char* source
    for j in range(together):
        kept[j] = identity(op, lane)
    while first < spans.count:
        count = min(together, spans.count - first)
        for j in range(count):
            source = segments.source + (spans.first[first + j] - spans.first[0]) * size_of(type)
            size = (spans.end[first + j] - spans.first[first + j]) * size_of(type)
            inside = last_mask(type, size)
            kept[j] = reduce_segment(op, type, source, size, max(size - load_size(type), 0), &inside)
        for j in range(together):
            totals[j] = kept[j]
        put_segments(op, lane, &segments, first, count, 0, totals)
        first += count
