# Long overlapping windows along one axis, at a cost that does not grow with their length (van Herk, Gil and Werman).
#
# All the windows of one call touch a pivot, the end of the first. Each is a suffix of what precedes the pivot, combined
# with a prefix of what follows it. Nothing is subtracted, so sums are as accurate as direct ones.
# Lines that are not whole blocks are handled as in fold.pxi.

cdef struct Sweep:
    vec recent[8]
    vec earlier[8]  # Float sums move here every so often, which keeps their chains of additions short.


cdef inline void begin_sweep(Op op, Type lane, int width, Sweep* sweep) noexcept nogil:
    cdef int j
    for j in range(width):
        sweep.recent[j] = sweep.earlier[j] = identity(op, lane)


cdef inline void take_position(
    Op op, Type type, int width, const char* source, size_t from_pivot, Sweep* sweep
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef int j, step = lanes_in(lane) * size_of(type)
    if sums_floats(op, lane) and unlikely(from_pivot % SWEPT_RUN == SWEPT_RUN - 1):
        for j in range(width):
            sweep.earlier[j], sweep.recent[j] = swept(op, lane, sweep, j), identity(op, lane)
    for j in range(width):
        sweep.recent[j] = combine(op, lane, sweep.recent[j], load_lanes(op, type, source + j * step))


cdef inline vec swept(Op op, Type lane, const Sweep* sweep, int j) noexcept nogil:
    return add(lane, sweep.earlier[j], sweep.recent[j]) if sums_floats(op, lane) else sweep.recent[j]


cdef inline void sweep_block(
    Op op, Type type, int width, const char* source, char* target, const Spans* spans
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Sweep sweep
    cdef vec suffix
    cdef Py_ssize_t window, pivot = spans.end[0], position = pivot
    cdef const char* at = source + pivot * spans.source_step
    cdef int j
    target += spans.count * spans.target_step
    begin_sweep(op, lane, width, &sweep)
    for window in range(spans.count - 1, -1, -1):
        while position > spans.first[window]:
            position -= 1
            at -= spans.source_step
            if spans.ahead:
                prefetch_far_block(at + spans.ahead, width * lanes_in(lane) * size_of(type))
            take_position(op, type, width, at, pivot - position, &sweep)
        target -= spans.target_step
        for j in range(width):
            store(target + j * VECTOR_BYTES, swept(op, lane, &sweep, j))
    if spans.end[spans.count - 1] == pivot:
        return
    begin_sweep(op, lane, width, &sweep)
    position, at = pivot, source + pivot * spans.source_step
    for window in range(1, spans.count):
        while position < spans.end[window]:
            take_position(op, type, width, at, position - pivot, &sweep)
            position += 1
            at += spans.source_step
        target += spans.target_step
        for j in range(width):
            suffix = load(target + j * VECTOR_BYTES)
            store(target + j * VECTOR_BYTES, combine(op, lane, swept(op, lane, &sweep, j), suffix))


cdef inline void sweep_line(
    Op op, Type type, int width, const char* source, char* target, Py_ssize_t length, const Spans* spans
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t column = 0, block = width * lanes_in(lane)
    while column >= 0:
        sweep_block(op, type, width, source + column * size_of(type), target + column * size_of(lane), spans)
        column = next_block(column, block, max(length - block, 0))


cdef inline bint suits(Py_ssize_t length, Py_ssize_t block) noexcept nogil:
    """Whether blocks of this size would repeat little of a line."""
    return length >= 3 * block or length % block == 0


cdef inline void sweep_lines(Op op, Type type, const Lines* lines, const Spans* given) noexcept nogil:
    cdef Spans spans = given[0]
    cdef Py_ssize_t plane, row, length = lines.length, lanes = lanes_in(lane_of(op, type))
    cdef bint unrolls = is_tuned(op, type) or type == F64
    cdef const char* source
    cdef char* target
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source, target = line_at(lines, SOURCE, plane, row), line_at(lines, TARGET, plane, row)
            if unrolls and suits(length, 8 * lanes):
                sweep_line(op, type, 8, source, target, length, &spans)
            elif unrolls and suits(length, 4 * lanes):
                sweep_line(op, type, 4, source, target, length, &spans)
            elif length >= 2 * lanes:
                sweep_line(op, type, 2, source, target, length, &spans)
            else:
                sweep_line(op, type, 1, source, target, length, &spans)
