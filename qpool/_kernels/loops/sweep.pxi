# Long overlapping windows along one axis, at a cost that does not grow with their length (van Herk, Gil and Werman).
#
# All the windows of one call touch a pivot, the end of the first. Each is a suffix of what precedes the pivot, combined
# with a prefix of what follows it. Nothing is subtracted, so sums are as accurate as direct ones.

cdef inline void sweep_block(
    Op op, Type type, const char* source, char* target, const Blocks* blocks, const Spans* spans
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef vec running[4]
    cdef vec result[4]
    cdef Py_ssize_t window, position = spans.end[0]
    cdef char* at
    cdef int j
    clear_block(op, lane, running)
    for window in range(spans.count - 1, -1, -1):
        while position > spans.first[window]:
            position -= 1
            gather_block(op, type, source + position * spans.source_step, blocks.source, running)
        store_block(target + window * spans.target_step, blocks.target, running)
    clear_block(op, lane, running)
    position = spans.end[0]
    for window in range(1, spans.count):
        while position < spans.end[window]:
            gather_block(op, type, source + position * spans.source_step, blocks.source, running)
            position += 1
        at = target + window * spans.target_step
        for j in range(4):
            result[j] = combine(op, lane, load(at + blocks.target[j]), running[j])
        store_block(at, blocks.target, result)


cdef inline void sweep_lines(Op op, Type type, const Lines* lines, const Spans* given) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Spans spans = given[0]
    cdef Blocks blocks
    cdef Py_ssize_t plane, row, column
    plan_blocks(&blocks, lines, lanes_in(lane))
    for plane in range(lines.planes):
        row = 0
        while row >= 0:
            column = 0
            while column >= 0:
                sweep_block(
                    op, type, line_at(lines, SOURCE, plane, row) + column * size_of(type),
                    line_at(lines, TARGET, plane, row) + column * size_of(lane), &blocks, &spans,
                )
                column = next_block(column, blocks.column_jump, blocks.last_column)
            row = next_block(row, blocks.row_jump, blocks.last_row)
