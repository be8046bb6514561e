# Windows that are contiguous in memory. Each is reduced to one vector (stretches.pxi), and then the vector to one
# element: several at once, so that every shuffle works on whole vectors.

cdef enum:
    MOST_TOGETHER = 8
    SHORTEST_HALVED = 131072  # Bytes. A tile has too few such windows to make two streams of them in pairs.


cdef struct Segments:
    # Evenly spaced windows of one size in bytes.
    const char* source
    char* target
    Py_ssize_t count, size, source_step, target_step
    float divisor
    bint two_streams
    Py_ssize_t lead  # How far ahead to prefetch, or zero.
    Py_ssize_t channels, row_pixels  # For runs.pxi.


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


cdef inline void reduce_segments_in_turn(Op op, Type type, Segments segments) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef int together = min(MOST_TOGETHER, lanes_in(lane)), count, j
    cdef Py_ssize_t first = 0
    cdef Py_ssize_t half = first_half(segments.count, segments.two_streams)
    cdef Tour tour = tour_of(segments.source, segments.source_step, half)
    cdef vec kept[MOST_TOGETHER]
    cdef vec totals[MOST_TOGETHER]
    cdef Loads loads = loads_of(op, type, max(segments.size, 1))
    cdef Stretch window
    for j in range(together):
        kept[j] = identity(op, lane)
    while first < segments.count:
        count = min(together, segments.count - first)
        if type == F16 and op < SUM and not half and segments.size >= SHORTEST_SCAN * VECTOR_BYTES:
            for j in range(count):
                kept[j] = scan_halves(op, tour.place, segments.size, segments.lead)
                go_on(&tour)
        elif is_long_segment(op, type, segments.size):
            j = 0
            while half and j + (segments.size < SHORTEST_HALVED) < count:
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
                kept[j] = reduce_segment(op, type, tour.place, &loads)
                go_on(&tour)
        for j in range(together):
            totals[j] = kept[j]
        put_segments(op, lane, &segments, first, count, half, totals)
        first += count


cdef inline void reduce_uneven_segments(Op op, Type type, Segments segments, Spans spans) noexcept nogil:
    """Take the windows from a list, in which none is empty or long. The source points at the first."""
    cdef Type lane = lane_of(op, type)
    cdef int together = min(MOST_TOGETHER, lanes_in(lane)), count, j
    cdef Py_ssize_t first = 0
    cdef vec kept[MOST_TOGETHER]
    cdef vec totals[MOST_TOGETHER]
    cdef Loads loads
    cdef const char* source
    for j in range(together):
        kept[j] = identity(op, lane)
    while first < spans.count:
        count = min(together, spans.count - first)
        for j in range(count):
            source = segments.source + (spans.first[first + j] - spans.first[0]) * size_of(type)
            loads = loads_of(op, type, (spans.end[first + j] - spans.first[first + j]) * size_of(type))
            kept[j] = reduce_segment(op, type, source, &loads)
        for j in range(together):
            totals[j] = kept[j]
        put_segments(op, lane, &segments, first, count, 0, totals)
        first += count
