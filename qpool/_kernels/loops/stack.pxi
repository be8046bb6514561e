# Folds of any number of taps, on lines of one or two vectors. Stepping from tap to tap would cost more than the loads,
# so several lines are made at once. They are written as in fold.pxi, and in the same order.

cdef enum:
    STACKED_LINES = 4


cdef inline void fold_stack(
    Op op, Type type, int count, const Block* block, const Fold* fold, Line* line, const Lines* lines
) noexcept nogil:
    """Write `count` lines, and move on to the next."""
    cdef vec totals[STACKED_LINES][2]
    cdef Py_ssize_t tap, row = lines.row[SOURCE]
    cdef const char* start
    cdef int i, j
    for j in range(block.width):
        start = line.source + fold.taps[0] + block.columns[j] * size_of(type)
        for i in range(count):
            totals[i][j] = load_lanes(op, type, start + i * row)
    for tap in range(1, fold.tap_count):
        for j in range(block.width):
            start = opaque(line.source + block.columns[j] * size_of(type) + fold.taps[tap])
            for i in range(count):
                totals[i][j] = take_in(op, type, totals[i][j], start + i * row)
    for i in range(count):
        put_columns(op, lane_of(op, type), False, block, fold, line, totals[i])
        line.target += lines.row[TARGET]
        if line.weights != NULL:
            line.weights += lines.row[EXTRA]
    line.source += count * row


cdef inline void stack_lines(Op op, Type type, int width, const Lines* given_lines, const Fold* given) noexcept nogil:
    cdef Lines lines = given_lines[0]
    cdef Fold fold = given[0]
    cdef Line line = Line(NULL, NULL, NULL, lines.length, finish_of(&lines, &fold), False)
    cdef Block block
    cdef Py_ssize_t plane
    block.width, block.columns[0], block.columns[1] = width, 0, lines.length - lanes_in(lane_of(op, type))
    for plane in range(lines.planes):
        line.source, line.target = line_at(&lines, SOURCE, plane, 0), line_at(&lines, TARGET, plane, 0)
        if op >= SUM and lines.data[EXTRA] != NULL:
            line.weights = line_at(&lines, EXTRA, plane, 0)
        for _ in range(lines.rows // STACKED_LINES):
            fold_stack(op, type, STACKED_LINES, &block, &fold, &line, &lines)
        for _ in range(lines.rows % STACKED_LINES):
            fold_stack(op, type, 1, &block, &fold, &line, &lines)


cdef inline void stack_by_width(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    if lines.length <= lanes_in(lane_of(op, type)):
        stack_lines(op, type, 1, lines, fold)
    else:
        stack_lines(op, type, 2, lines, fold)


cdef inline bint is_best_stacked(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    """Measured: the loops that are unrolled for a window are faster, unless its sums are hard to finish."""
    cdef bint short = lines.length <= 2 * lanes_in(lane_of(op, type)) and lines.rows >= STACKED_LINES
    cdef bint unrolled = (fold.tap_count <= 4 or fold.tap_count == 9) and finish_of(lines, fold) != ELABORATE
    return short and is_tuned(op, type) and fold.tap_count and fold.spread <= 1 and not unrolled
