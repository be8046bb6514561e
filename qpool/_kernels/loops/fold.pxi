# The main loop: each result combines the elements at a fixed list of offsets, many results to a vector.
#
# The last vector of a line overlaps the one before it, so there is no scalar tail. A line shorter than one vector is
# read and written as a whole vector, in rising order: the planner allows that only where the excess is harmless.

cdef struct Shape:
    # The constants that a copy of the loop is specialised for.
    int taps      # Zero for any number. Otherwise offsets are from the first tap, and nine make a square.
    int width     # The most vectors in a block.


cdef enum Finish:
    # What becomes of float32 sums.
    SUMS, SCALED, ELABORATE


cdef struct Line:
    const char* source
    const char* weights
    char* target
    Py_ssize_t length
    Finish finish
    bint bypasses   # Results are written past the cache.


cdef inline Finish finish_of(const Lines* lines, const Fold* fold) noexcept nogil:
    if fold.divisor or fold.root or lines.data[EXTRA] != NULL:
        return ELABORATE
    return SUMS if fold.scale == 1 else SCALED


cdef inline void fold_columns(
    Op op, Type type, Shape shape, Block block, const Fold* fold, const Taps* taps, const Line* line
) noexcept nogil:
    cdef vec totals[8]
    if doubles_width(op, type) and block.width > 2:
        sum_split_block(type, &block, line.source, taps, shape.taps == 9, totals)
    else:
        fold_block(op, type, &block, line.source, taps, shape.taps == 9, totals)
    put_columns(op, lane_of(op, type), shape.taps, &block, fold, line, totals)


cdef inline void put_columns(
    Op op, Type lane, bint always_scales, const Block* block, const Fold* fold, const Line* line, vec* totals
) noexcept nogil:
    cdef int j
    if op >= SUM and lane == F32 and (always_scales or line.finish):
        for j in range(block.width):
            totals[j] = multiply(F32, totals[j], splat_f32(fold.scale))
        if unlikely(line.finish == ELABORATE):
            finish_means(block, fold, line.weights, totals)
    if unlikely(line.bypasses):
        for j in range(block.width):
            store_past_cache(line.target + column_of(lane, block, j) * size_of(lane), totals[j])
        return
    for j in range(block.width):
        store(line.target + column_of(lane, block, j) * size_of(lane), totals[j])


cdef inline void finish_means(const Block* block, const Fold* fold, const char* weights, vec* totals) noexcept nogil:
    cdef int j
    if fold.divisor:
        for j in range(block.width):
            totals[j] = divide_f32(totals[j], splat_f32(fold.divisor))
    if weights != NULL:
        for j in range(block.width):
            totals[j] = multiply(F32, totals[j], load(weights + 4 * column_of(F32, block, j)))
    if fold.root:
        for j in range(block.width):
            totals[j] = root_f32(totals[j])


cdef inline Py_ssize_t fold_blocks(
    Op op, Type type, Shape shape, int width, const Fold* fold, const Taps* taps, const Line* line, Py_ssize_t column
) noexcept nogil:
    """Write blocks of `width` vectors while they would be mostly new, and give the column after them."""
    cdef Py_ssize_t lanes = lanes_in(lane_of(op, type)), half = width // 2 * lanes
    cdef Block block
    block.width = width
    while column < line.length - half - width // 8 * lanes:
        block.columns[0], block.columns[1] = column, min(column + half, line.length - half)
        fold_columns(op, type, shape, block, fold, taps, line)
        column += 2 * half
    return column


cdef inline void fold_line(
    Op op, Type type, Shape shape, const Fold* fold, const Taps* taps, const Line* line
) noexcept nogil:
    cdef Py_ssize_t lanes = lanes_in(lane_of(op, type)), column = 0
    cdef Block block
    if shape.width == 8:
        column = fold_blocks(op, type, shape, 8, fold, taps, line, column)
    if shape.width >= 4:
        column = fold_blocks(op, type, shape, 4, fold, taps, line, column)
    column = fold_blocks(op, type, shape, 2, fold, taps, line, column)
    block.width = 1
    if column < line.length:
        block.columns[0] = block.columns[1] = line.length - lanes
        fold_columns(op, type, shape, block, fold, taps, line)


cdef inline void fold_short_lines(
    Op op, Type type, Shape shape, int width, const Fold* fold, const Taps* taps, const Line* first, const Lines* lines
) noexcept nogil:
    """Write a plane of lines that are one block each, with nothing to decide between them."""
    cdef Line line = Line(first.source, NULL, first.target, first.length, SCALED, False)
    cdef Block block
    block.width, block.columns[0], block.columns[1] = width, 0, line.length - lanes_in(lane_of(op, type))
    for _ in range(lines.rows):
        prefetch(line.target + PREFETCH_BYTES // 2)
        fold_columns(op, type, shape, block, fold, taps, &line)
        line.source += lines.row[SOURCE]
        line.target += lines.row[TARGET]


cdef inline bint are_cache_lines(const Lines* lines, Py_ssize_t size) noexcept nogil:
    return (<size_t>lines.data[TARGET] | lines.plane[TARGET] | lines.row[TARGET] | lines.length * size) % 64 == 0


cdef inline void fold_lines(Op op, Type type, Shape shape, const Lines* given_lines, const Fold* given) noexcept nogil:
    cdef Lines lines = given_lines[0]  # Copies, which stores to the target cannot alias.
    cdef Fold fold = given[0]
    cdef Py_ssize_t offsets[MOST_UNROLLED_TAPS]
    cdef Py_ssize_t lanes = lanes_in(lane_of(op, type)), plane, row, tap
    cdef Taps taps = Taps(fold.taps, shape.taps or fold.tap_count)
    cdef Line line
    cdef bint short
    line.length, line.weights, line.finish = max(lines.length, lanes), NULL, finish_of(&lines, &fold)
    short = line.length <= 2 * lanes and line.finish != ELABORATE
    line.bypasses = fold.bypasses and not short and are_cache_lines(&lines, size_of(lane_of(op, type)))
    for tap in range(shape.taps):
        offsets[tap] = fold.taps[tap] - fold.taps[0]
    if shape.taps:
        taps.offsets, lines.data[SOURCE] = &offsets[0], lines.data[SOURCE] + fold.taps[0]
    for plane in range(lines.planes):
        line.source = line_at(&lines, SOURCE, plane, 0)
        line.target = line_at(&lines, TARGET, plane, 0)
        if short:
            if line.length == lanes:
                fold_short_lines(op, type, shape, 1, &fold, &taps, &line, &lines)
            else:
                fold_short_lines(op, type, shape, 2, &fold, &taps, &line, &lines)
            continue
        for row in range(lines.rows):
            if lines.data[EXTRA] != NULL:
                line.weights = line_at(&lines, EXTRA, plane, row)
            fold_line(op, type, shape, &fold, &taps, &line)
            line.source += lines.row[SOURCE]
            line.target += lines.row[TARGET]
    if line.bypasses:
        finish_stores()


cdef inline void fill_lines(Op op, Type lane, const Lines* given) noexcept nogil:
    cdef Lines lines = given[0]
    cdef Py_ssize_t plane, row, at, last = max(lines.length * size_of(lane) - VECTOR_BYTES, 0)
    for plane in range(lines.planes):
        for row in range(lines.rows):
            at = 0
            while at >= 0:
                store(line_at(&lines, TARGET, plane, row) + at, identity(op, lane))
                at = next_block(at, VECTOR_BYTES, last)


cdef inline void fold_any_shape(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    if fold.tap_count == 0:
        fill_lines(op, lane_of(op, type), lines)
    else:
        fold_lines(op, type, Shape(0, 8 if is_tuned(op, type) else 2), lines, fold)


cdef inline void fold_by_shape(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    """Take a loop that is unrolled for the window, if there is one. Measured: long lines do better in wide blocks."""
    cdef Py_ssize_t count = fold.tap_count
    cdef bint short = is_tuned(op, type) and lines.length < 6 * lanes_in(lane_of(op, type))
    if op < SUM and type != F16 and fold.spread > 1:
        spread_by_shape(op, type, lines, fold)
    elif short and count == 2:
        fold_lines(op, type, Shape(2, 2), lines, fold)
    elif short and count == 3:
        fold_lines(op, type, Shape(3, 2), lines, fold)
    elif short and count == 4:
        fold_lines(op, type, Shape(4, 4 if doubles_width(op, type) else 2), lines, fold)
    elif short and is_square(fold.taps, count):
        fold_lines(op, type, Shape(9, 4 if doubles_width(op, type) else 2), lines, fold)
    else:
        fold_any_shape(op, type, lines, fold)
