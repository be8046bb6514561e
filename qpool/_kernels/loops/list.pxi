# Many short windows of uneven length, as adaptive ones are. Each is folded from its entry in a list, in four rows or
# four vectors of a pixel at once, so that they share the branch on its length. Across rows, a row stands for a pixel.
# Pixels that are not whole vectors are handled as in fold.pxi, but one of a single element is stored exactly.

cdef inline void list_block(
    Op op, Type type, int width, bint single, const char* source, char* target, const Py_ssize_t* apart,
    const Spans* spans, Py_ssize_t window,
) noexcept nogil:
    """Requires that the window is not empty. `apart` has the distance between the vectors, for each operand."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t step = size_of(type) if single else spans.source_step
    cdef vec totals[4]
    cdef vec stored
    cdef Mean mean
    cdef const char* at = source + spans.first[window] * step
    cdef int j
    for j in range(width):
        totals[j] = load_lanes(op, type, at + j * apart[SOURCE])
    for _ in range(spans.end[window] - spans.first[window] - 1):
        at += step
        for j in range(width):
            totals[j] = combine(op, lane, totals[j], load_lanes(op, type, at + j * apart[SOURCE]))
    if sums_floats(op, lane) and spans.divisor:
        mean = mean_of_window(spans, window)
        for j in range(width):
            totals[j] = mean_of(lane, totals[j], &mean)
    for j in range(width):
        if single:
            stored = totals[j]
            memcpy(target + j * apart[TARGET], &stored, size_of(lane))
        else:
            store(target + j * apart[TARGET], totals[j])


cdef inline void list_windows(
    Op op, Type type, int width, bint single, const char* source, char* target, const Lines* lines, const Spans* spans
) noexcept nogil:
    cdef Py_ssize_t window
    for window in range(spans.count):
        list_block(op, type, width, single, source, target, lines.row, spans, window)
        target += spans.target_step


cdef inline void list_rows(
    Op op, Type type, bint single, const char* source, char* target, const Lines* lines, const Spans* spans
) noexcept nogil:
    cdef Py_ssize_t row = 0, width = 4 if lines.rows >= 4 else 1
    cdef const char* first
    while row >= 0:
        first = source + row * lines.row[SOURCE]
        if width == 4:
            list_windows(op, type, 4, single, first, target + row * lines.row[TARGET], lines, spans)
        else:
            list_windows(op, type, 1, single, first, target + row * lines.row[TARGET], lines, spans)
        row = next_block(row, width, lines.rows - width)


cdef inline void list_wide_pixels(
    Op op, Type type, const char* source, char* target, Py_ssize_t length, const Spans* spans
) noexcept nogil:
    """Finish each window before the next, which keeps near to memory order."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t block = 4 * lanes_in(lane), window, column
    cdef Py_ssize_t apart[2]
    apart[SOURCE], apart[TARGET] = lanes_in(lane) * size_of(type), VECTOR_BYTES
    for window in range(spans.count):
        column = 0
        while column >= 0:
            list_block(
                op, type, 4, False, source + column * size_of(type), target + column * size_of(lane), apart, spans,
                window,
            )
            column = next_block(column, block, length - block)
        target += spans.target_step


cdef inline void list_lines(Op op, Type type, const Lines* given_lines, const Spans* given) noexcept nogil:
    cdef Lines lines = given_lines[0]
    cdef Spans spans = given[0]
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t lanes = lanes_in(lane), plane, row, column
    cdef const char* source
    cdef char* target
    for plane in range(lines.planes):
        if lines.length >= 4 * lanes:
            for row in range(lines.rows):
                source, target = line_at(&lines, SOURCE, plane, row), line_at(&lines, TARGET, plane, row)
                list_wide_pixels(op, type, source, target, lines.length, &spans)
            continue
        column = 0
        while column >= 0:
            source = line_at(&lines, SOURCE, plane, 0) + column * size_of(type)
            target = line_at(&lines, TARGET, plane, 0) + column * size_of(lane)
            if lines.length == 1 and spans.source_step == size_of(type):
                list_rows(op, type, True, source, target, &lines, &spans)
            else:
                list_rows(op, type, False, source, target, &lines, &spans)
            column = next_block(column, lanes, max(lines.length - lanes, 0))
