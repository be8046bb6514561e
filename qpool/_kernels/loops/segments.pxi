# Windows that are contiguous in memory. Each is first reduced to one vector; the vectors are then collapsed together.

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


cdef inline void reduce_short_segments(
    Op op, Type type, int whole, const Lines* lines, const char* source, char* target, Py_ssize_t length
) noexcept nogil:
    """Reduce a segment of `whole` vectors and a remainder from each row."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t lanes = lanes_in(lane), source_row = lines.row[SOURCE], target_row = lines.row[TARGET]
    cdef vec repeated = leading_bytes(((whole + 1) * lanes - length) * size_of(lane)), total
    cdef int j
    for _ in range(lines.rows):
        total = load_lanes(op, type, source + (length - lanes) * size_of(type))
        if op >= SUM:
            total = choose(repeated, identity(op, lane), total)
        for j in range(whole):
            total = combine(op, lane, total, load_lanes(op, type, source + j * lanes * size_of(type)))
        store(target, total)
        source += source_row
        target += target_row


cdef inline void segment_lines(Op op, Type type, const Lines* lines, const Spans* spans) noexcept nogil:
    """Write one vector for each window of each row."""
    cdef Py_ssize_t plane, row, window, first, length, lanes = lanes_in(lane_of(op, type))
    cdef Py_ssize_t rows = lines.rows, source_row = lines.row[SOURCE], target_row = lines.row[TARGET]
    cdef const char* source
    cdef char* target
    for plane in range(lines.planes):
        for window in range(spans.count):
            first = spans.first[window]
            length = spans.end[window] - first
            source = line_at(lines, SOURCE, plane, 0) + first * size_of(type)
            target = line_at(lines, TARGET, plane, 0) + window * VECTOR_BYTES
            if lanes <= length <= 8 * lanes:
                reduce_short_segments(op, type, ((length - 1) // lanes) & 7, lines, source, target, length)
                continue
            for row in range(rows):
                if length == 0:
                    store(target + row * target_row, identity(op, lane_of(op, type)))
                else:
                    store(target + row * target_row, reduce_segment(op, type, source + row * source_row, length))


cdef inline void collapse_vectors(Op op, Type lane, char* vectors, Py_ssize_t count) noexcept nogil:
    """Replace `count` vectors by one element each, packed at the start. Reads one vector past the last."""
    cdef Py_ssize_t width = lanes_in(lane), pair
    cdef const char* at
    while width > 1:
        width //= 2
        count = (count + 1) // 2
        for pair in range(count):
            at = vectors + 2 * pair * VECTOR_BYTES
            store(vectors + pair * VECTOR_BYTES, halve(op, lane, True, load(at), load(at + VECTOR_BYTES)))
