# Windows that share little or nothing, read strictly in memory order: each row of the input is poured into the row of
# results that it belongs to, which the cache keeps. Across rows, a row stands for a pixel.
#
# Requires lines of at least a vector. `even`, a constant, says that the windows follow the first at a stride.
# Where registers hold the totals, each of their loads has a prefetch, which is idle if `ahead` is zero. Listed windows
# have that only with AVX-512: elsewhere it would spill.

cdef struct Pour:
    # One row of the input.
    const char* source
    char* target
    Py_ssize_t length
    bint seeded    # The target holds the results of earlier rows.
    bint finishes  # It is the last row of float sums that become means.


cdef inline void fold_span(Op op, Type type, const Block* block, Span span, vec* totals) noexcept nogil:
    cdef Partials partials
    begin_partials(op, type, block, &partials)
    take_span(op, type, block, span, &partials)
    settle_partials(op, type, block, &partials, span.count, totals)


cdef inline void pour_blocks(Op op, Type type, bint even, int width, Pour row, const Spans* spans) noexcept nogil:
    """Keep each window in `width` registers while its part of the row is read."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t window
    cdef vec totals[MOST_POURED]
    cdef Block block
    cdef Span span = span_of(spans, 0, row.source, True, spans.ahead)
    block.width, block.columns[0], block.columns[1] = width, 0, row.length - width // 2 * lanes_in(lane)
    for window in range(spans.count):
        if not even:
            span = span_of(spans, window, row.source, HAS_PERMUTE, spans.ahead)
        fold_span(op, type, &block, span, totals)
        put_block(op, lane, &block, spans, row.seeded, row.finishes, span.count, totals, row.target)
        row.target = <char*>opaque(row.target + spans.target_step)
        if even:
            span.source = opaque(span.source + spans.stride * span.step)


cdef inline void pour_pixels(Op op, Type type, Pour row, const Spans* spans) noexcept nogil:
    """Combine each pixel with the target, in a pass of its own."""
    cdef Type lane = lane_of(op, type)
    cdef bint finishes = sums_floats(op, lane) and row.finishes
    cdef Py_ssize_t origin = 0, window, column, first, end
    cdef Taps tap = Taps(&origin, 1)
    cdef const char* source
    cdef Mean mean
    for window in range(spans.count):
        first, end = spans.first[window], spans.end[window]
        if not row.seeded and end - first <= finishes:
            fill_line(op, lane, row.target, row.length)
        for column in range(first, end):
            source = row.source + column * spans.source_step
            if finishes and column == end - 1:
                mean = mean_of_window(spans, window)
                take_pass(op, type, Pass(True, &mean, tap, source, row.target, row.length))
            elif row.seeded or column > first:
                take_pass(op, type, Pass(True, NULL, tap, source, row.target, row.length))
            else:
                take_pass(op, type, Pass(False, NULL, tap, source, row.target, row.length))
        row.target += spans.target_step


cdef inline void pour_strips(Op op, Type type, Pour row, const Spans* spans) noexcept nogil:
    """Fold windows of one row a strip at a time, while prefetching the next. The last strip may overlap."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t window, column, strip = BLOCK_VECTORS * lanes_in(lane)
    cdef vec totals[BLOCK_VECTORS]
    cdef Block block
    cdef Span span
    cdef Mean mean
    block.width, block.columns[0], block.columns[1] = BLOCK_VECTORS, 0, strip // 2
    for window in range(spans.count):
        column, mean = 0, mean_of_window(spans, window)
        while column >= 0:
            span = span_of(spans, window, row.source + column * size_of(type), True, spans.ahead)
            span.lead += span.count * span.step
            fold_span(op, type, &block, span, totals)
            if sums_floats(op, lane) and row.finishes:
                take_means(lane, BLOCK_VECTORS, mean, totals)
            put_strip(op, lane, BLOCK_VECTORS, False, totals, row.target + column * size_of(lane))
            column = next_block(column, strip, row.length - strip)
        row.target += spans.target_step


cdef inline void bridge(const char* reached, const char* start, size_t longest_gap) noexcept nogil:
    """Prefetch a short gap between two rows. The hardware's prefetcher stops at one, and is slow to start again."""
    cdef size_t gap = <size_t>start - <size_t>reached
    if gap <= longest_gap:
        prefetch_block(reached, gap)


cdef inline void pour_lines(
    Op op, Type type, bint even, int width, const Lines* given_lines, const Spans* given
) noexcept nogil:
    """A `width` of zero is for pixels that do not fit in the registers."""
    cdef Lines lines = given_lines[0]
    cdef Spans spans = given[0]
    cdef Py_ssize_t origin = 0, plane, row, tap
    cdef const char* source
    cdef const char* reached = NULL
    cdef char* target
    cdef Pour one
    if not spans.tap_count:  # A piece that misses its windows makes them all empty.
        spans.taps, spans.tap_count, spans.end = &origin, 1, spans.first
    cdef Py_ssize_t first = spans.first[0] * spans.source_step
    cdef Py_ssize_t end = 0 if even else (spans.end[spans.count - 1] - 1) * spans.source_step
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source, target = line_at(&lines, SOURCE, plane, row), line_at(&lines, TARGET, plane, row)
            for tap in range(spans.tap_count):
                one = Pour(source + spans.taps[tap], target, lines.length, tap > 0, False)
                one.finishes = tap == spans.tap_count - 1 and spans.divisor != 0
                if not even:
                    bridge(reached, one.source + first, spans.longest_gap)
                    reached = one.source + end + lines.length * size_of(type)
                if width:
                    pour_blocks(op, type, even, width, one, &spans)
                elif HAS_PERMUTE and spans.ahead and spans.tap_count == 1:
                    pour_strips(op, type, one, &spans)
                else:
                    pour_pixels(op, type, one, &spans)


cdef inline void pour_by_width(Op op, Type type, bint even, const Lines* lines, const Spans* spans) noexcept nogil:
    """Even windows must fit in the registers. They leave the gaps between rows unbridged."""
    cdef Py_ssize_t lanes = lanes_in(lane_of(op, type))
    if not even and lines.length > min(MOST_POURED, RUN_VECTORS & -4) * lanes:
        pour_lines(op, type, even, 0, lines, spans)
    elif RUN_VECTORS >= MOST_POURED and lines.length > 12 * lanes:
        pour_lines(op, type, even, MOST_POURED, lines, spans)
    elif lines.length > 8 * lanes:
        pour_lines(op, type, even, 12, lines, spans)
    elif lines.length > 6 * lanes:
        pour_lines(op, type, even, 8, lines, spans)
    elif lines.length > 4 * lanes:
        pour_lines(op, type, even, 6, lines, spans)
    elif lines.length > 3 * lanes:
        pour_lines(op, type, even, 4, lines, spans)
    elif lines.length > 2 * lanes:
        pour_lines(op, type, even, 3, lines, spans)
    elif lines.length > lanes:
        pour_lines(op, type, even, 2, lines, spans)
    else:
        pour_lines(op, type, even, 1, lines, spans)
