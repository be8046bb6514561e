# Windows that are contiguous in memory. Each is reduced to one vector, and then the vector to one element: for short
# windows several at once, so that every shuffle works on whole vectors.

cdef enum:
    MOST_TOGETHER = 8


cdef struct Segments:
    # Evenly spaced windows of one length.
    const char* source
    char* target
    Py_ssize_t count, length, source_step, target_step
    float divisor


cdef inline vec reduce_segment(Op op, Type type, const char* source, Py_ssize_t length) noexcept nogil:
    """Reduce `length` elements to one vector. Reads a whole vector even if there are fewer."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t lanes = lanes_in(lane), step = lanes * size_of(type), at = 0, size = length * size_of(type)
    cdef vec block[4]
    cdef vec tail
    cdef int j
    if length < lanes:
        return choose(leading_bytes(length * size_of(lane)), load_lanes(op, type, source), identity(op, lane))
    for j in range(4):
        block[j] = identity(op, lane)
    if op == WIDE_SUM:
        while at + VECTOR_BYTES <= size:
            block[0] = add(I32, block[0], load_partial_sums(type, source + at))
            at += VECTOR_BYTES
    else:
        while at + 4 * step <= size:
            for j in range(4):
                block[j] = combine(op, lane, block[j], load_lanes(op, type, source + at + j * step))
            at += 4 * step
    for j in range(3):
        if at + step <= size:
            block[j] = combine(op, lane, block[j], load_lanes(op, type, source + at))
            at += step
    tail = load_lanes(op, type, source + size - step)
    if op >= SUM:
        tail = choose(leading_bytes((lanes - length % lanes) * size_of(lane)), identity(op, lane), tail)
    block[3] = combine(op, lane, block[3], tail)
    return combine(op, lane, combine(op, lane, block[0], block[1]), combine(op, lane, block[2], block[3]))


cdef inline vec collapse(Op op, Type lane, int count, vec* vectors, float divisor) noexcept nogil:
    """Reduce each of `count` vectors, a power of two, to one lane. Those come first in the result."""
    cdef int level, j
    for level in range(3):
        for j in range(MOST_TOGETHER >> level + 1):
            if j < count >> level + 1:
                vectors[j] = halve(op, lane, True, vectors[2 * j], vectors[2 * j + 1])
    for level in range(6):
        if count << level < lanes_in(lane):
            vectors[0] = halve(op, lane, True, vectors[0], vectors[0])
    return divide_f32(vectors[0], splat_f32(divisor)) if op >= SUM and lane == F32 and divisor else vectors[0]


cdef inline void reduce_short_segments(Op op, Type type, int together, Segments segments) noexcept nogil:
    """Requires at least `together` windows, none empty."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t lanes = lanes_in(lane), size = size_of(lane), length = segments.length, step = segments.source_step
    cdef Py_ssize_t whole = (length - 1) // lanes, tail = max(length - lanes, 0) * size_of(type), first = 0, i
    cdef vec inside = leading_bytes(length * size) if length < lanes else trailing_bytes((length - whole * lanes) * size)
    cdef vec totals[MOST_TOGETHER]
    cdef vec results
    cdef const char* source
    cdef int j
    while first >= 0:
        source = segments.source + first * step
        for j in range(together):
            totals[j] = choose(inside, load_lanes(op, type, source + j * step + tail), identity(op, lane))
        for i in range(whole):
            # Several streams within a page defeat the hardware's prefetching.
            prefetch_block(
                source + 2 * together * step + i * (together - 1) * lanes * size_of(type),
                together * lanes * size_of(type),
            )
            for j in range(together):
                totals[j] = combine(op, lane, totals[j], load_lanes(op, type, source + j * step))
            source += lanes * size_of(type)
        results = collapse(op, lane, together, totals, segments.divisor)
        if segments.target_step == size:
            memcpy(segments.target + first * size, &results, together * size)
        else:
            for j in range(together):
                memcpy(segments.target + (first + j) * segments.target_step, <char*>&results + j * size, size)
        first = next_block(first, together, segments.count - together)


cdef inline void reduce_segments(Op op, Type type, const Segments* segments) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef int together = min(MOST_TOGETHER, lanes_in(lane))
    cdef Py_ssize_t i
    cdef vec total
    if segments.count >= together and 0 < segments.length <= LONGEST_SHORT_SEGMENT * lanes_in(lane):
        reduce_short_segments(op, type, together, segments[0])
        return
    for i in range(segments.count):
        total = identity(op, lane)
        if segments.length:
            total = reduce_segment(op, type, segments.source + i * segments.source_step, segments.length)
        total = collapse(op, lane, 1, &total, segments.divisor)
        memcpy(segments.target + i * segments.target_step, &total, size_of(lane))


cdef bint are_evenly_spaced(const Spans* spans) noexcept nogil:
    cdef Py_ssize_t i, step = spans.first[1] - spans.first[0]
    for i in range(1, spans.count):
        if spans.first[i] - spans.first[i - 1] != step or spans.end[i] - spans.end[i - 1] != step:
            return False
    return True


cdef inline void segment_lines(Op op, Type type, const Lines* lines, const Spans* spans) noexcept nogil:
    """Take the windows of each row in turn if they are alike, and otherwise each window in all the rows."""
    cdef bint by_rows = spans.count >= MOST_TOGETHER and are_evenly_spaced(spans)
    cdef Segments segments = Segments(NULL, NULL, lines.rows, 0, lines.row[SOURCE], lines.row[TARGET], spans.divisor)
    cdef Py_ssize_t plane, turn, row, window
    if by_rows:
        segments.count, segments.target_step = spans.count, spans.target_step
        segments.source_step = (spans.first[1] - spans.first[0]) * size_of(type)
    for plane in range(lines.planes):
        for turn in range(lines.rows if by_rows else spans.count):
            row, window = turn * by_rows, turn * (not by_rows)
            segments.source = line_at(lines, SOURCE, plane, row) + spans.first[window] * size_of(type)
            segments.target = line_at(lines, TARGET, plane, row) + window * spans.target_step
            segments.length = spans.end[window] - spans.first[window]
            reduce_segments(op, type, &segments)
