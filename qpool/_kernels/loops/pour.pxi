# Windows that share little or nothing, read strictly in memory order: each row of the input is poured into the row of
# results that it belongs to, which the cache keeps. Across rows, a row stands for a pixel.
#
# Requires lines of at least a vector.

cdef struct Pour:
    # One row of the input.
    const char* source
    char* target
    Py_ssize_t length
    bint seeded    # The target holds the results of earlier rows.
    bint finishes  # It is the last row of float sums that become means.


cdef inline void fold_span(
    Op op, Type type, const Block* block, const char* source, Py_ssize_t step, Py_ssize_t count, vec* totals
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef bint splits = doubles_width(op, type) and block.width % 4 == 0
    cdef int j, loads = block.width // (1 + splits)
    cdef vec upper[MOST_POURED]
    cdef vec whole[MOST_POURED]
    for j in range(loads):
        whole[j] = upper[j] = identity(op, lane)
    for _ in range(count):
        source = opaque(source)
        for j in range(loads):
            if splits:
                add_split(type, &whole[j], &upper[j], source + column_of(lane, block, 2 * j) * size_of(type))
            else:
                whole[j] = take_in(op, type, whole[j], source + column_of(lane, block, j) * size_of(type))
        source += step
    for j in range(loads):
        if splits:
            join_split(type, whole[j], upper[j], count, &totals[2 * j])
        else:
            totals[j] = whole[j]


cdef inline void take_means(Type real, int width, Mean mean, vec* totals) noexcept nogil:
    """As `mean_of`, but with each decision made once, which keeps the code small."""
    cdef int j
    if mean.divisor:
        for j in range(width):
            totals[j] = divided(real, totals[j], splat_real(real, mean.divisor))
    else:
        for j in range(width):
            totals[j] = multiply(real, totals[j], splat_real(real, mean.scale))
    if mean.root:
        for j in range(width):
            totals[j] = root_of(real, totals[j])


cdef inline void pour_blocks(Op op, Type type, int width, Pour row, const Spans* spans) noexcept nogil:
    """Keep each window in `width` registers while its part of the row is read."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t window, first, step = spans.source_step
    cdef vec totals[MOST_POURED]
    cdef Block block
    cdef int j
    block.width, block.columns[0], block.columns[1] = width, 0, row.length - width // 2 * lanes_in(lane)
    for window in range(spans.count):
        first = spans.first[window]
        fold_span(op, type, &block, row.source + first * step, step, spans.end[window] - first, totals)
        if row.seeded:
            for j in range(width):
                totals[j] = combine(op, lane, totals[j], load(row.target + column_of(lane, &block, j) * size_of(lane)))
        if sums_floats(op, lane) and row.finishes:
            take_means(lane, width, mean_of_window(spans, window), totals)
        for j in range(width):
            store(row.target + column_of(lane, &block, j) * size_of(lane), totals[j])
        row.target += spans.target_step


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


cdef inline void pour_row(Op op, Type type, Pour row, const Spans* spans) noexcept nogil:
    cdef Py_ssize_t lanes = lanes_in(lane_of(op, type))
    if row.length > min(MOST_POURED, RUN_VECTORS & -4) * lanes:
        pour_pixels(op, type, row, spans)
    elif row.length > 12 * lanes:
        pour_blocks(op, type, MOST_POURED, row, spans)
    elif row.length > 8 * lanes:
        pour_blocks(op, type, 12, row, spans)
    elif row.length > 6 * lanes:
        pour_blocks(op, type, 8, row, spans)
    elif row.length > 4 * lanes:
        pour_blocks(op, type, 6, row, spans)
    elif row.length > 3 * lanes:
        pour_blocks(op, type, 4, row, spans)
    elif row.length > 2 * lanes:
        pour_blocks(op, type, 3, row, spans)
    elif row.length > lanes:
        pour_blocks(op, type, 2, row, spans)
    else:
        pour_blocks(op, type, 1, row, spans)


cdef inline void bridge(const char* reached, const char* start, size_t longest_gap) noexcept nogil:
    """Prefetch a short gap between two rows. The hardware's prefetcher stops at one, and is slow to start again."""
    cdef size_t gap = <size_t>start - <size_t>reached
    if gap <= longest_gap:
        prefetch_block(reached, gap)


cdef inline void pour_lines(Op op, Type type, const Lines* given_lines, const Spans* given) noexcept nogil:
    cdef Lines lines = given_lines[0]
    cdef Spans spans = given[0]
    cdef Py_ssize_t origin = 0, plane, row, tap
    cdef const char* source
    cdef const char* reached = NULL
    cdef char* target
    cdef bint finishes
    if not spans.tap_count:  # A piece that misses its windows makes them all empty.
        spans.taps, spans.tap_count, spans.end = &origin, 1, spans.first
    cdef Py_ssize_t first = spans.first[0] * spans.source_step
    cdef Py_ssize_t end = (spans.end[spans.count - 1] - 1) * spans.source_step + lines.length * size_of(type)
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source, target = line_at(&lines, SOURCE, plane, row), line_at(&lines, TARGET, plane, row)
            for tap in range(spans.tap_count):
                bridge(reached, source + spans.taps[tap] + first, spans.longest_gap)
                reached = source + spans.taps[tap] + end
                finishes = tap == spans.tap_count - 1 and spans.divisor != 0
                pour_row(op, type, Pour(source + spans.taps[tap], target, lines.length, tap > 0, finishes), &spans)
