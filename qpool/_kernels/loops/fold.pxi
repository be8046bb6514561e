# The main loop: each result combines the elements at a fixed list of offsets, many results to a vector.
#
# The last vector of a line overlaps the one before it, so there is no scalar tail. A line shorter than one vector is
# read and written as a whole vector, in rising order: the planner allows that only where the excess is harmless.

cdef enum Finish:
    # What becomes of float sums.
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


cdef inline bint is_split(Op op, Type type, const Block* block) noexcept nogil:
    """Whether its sums are kept as `add_split` does."""
    return doubles_width(op, type) and block.width % 4 == 0


cdef inline void fold_columns(
    Op op, Type type, bint square, const Block* block, const Taps* taps, const char* source, vec* totals
) noexcept nogil:
    if is_split(op, type, block):
        sum_split_block(type, block, source, taps, totals)
    else:
        fold_block(op, type, block, source, taps, square, totals)


cdef inline void put_columns(
    Op op, Type lane, bint always_scales, const Block* block, const Fold* fold, const Line* line, vec* totals
) noexcept nogil:
    cdef int j
    if sums_floats(op, lane) and (always_scales or line.finish):
        for j in range(block.width):
            totals[j] = multiply(lane, totals[j], splat_real(lane, fold.scale))
        if unlikely(line.finish == ELABORATE):
            finish_means(lane, block, fold, line.weights, totals)
    if unlikely(line.bypasses):
        for j in range(block.width):
            store_past_cache(line.target + column_of(lane, block, j) * size_of(lane), totals[j])
        return
    for j in range(block.width):
        store(line.target + column_of(lane, block, j) * size_of(lane), totals[j])


cdef inline void finish_means(
    Type real, const Block* block, const Fold* fold, const char* weights, vec* totals
) noexcept nogil:
    cdef int j
    if fold.divisor:
        for j in range(block.width):
            totals[j] = divided(real, totals[j], splat_real(real, fold.divisor))
    if weights != NULL:
        for j in range(block.width):
            totals[j] = multiply(F32, totals[j], load(weights + 4 * column_of(F32, block, j)))
    if fold.root:
        for j in range(block.width):
            totals[j] = root_of(real, totals[j])


cdef inline Py_ssize_t fold_blocks(
    Op op, Type type, int width, const Fold* fold, const Taps* taps, const Line* line, Py_ssize_t column
) noexcept nogil:
    """Write blocks of `width` vectors while they would be mostly new, and give the column after them."""
    cdef Py_ssize_t lanes = lanes_in(lane_of(op, type)), half = width // 2 * lanes
    cdef vec totals[BLOCK_VECTORS]
    cdef Block block
    block.width = width
    while column < line.length - half - width // 8 * lanes:
        block.columns[0], block.columns[1] = column, min(column + half, line.length - half)
        fold_columns(op, type, False, &block, taps, line.source, totals)
        put_columns(op, lane_of(op, type), False, &block, fold, line, totals)
        column += 2 * half
    return column


cdef inline void fold_line(Op op, Type type, const Fold* fold, const Taps* taps, const Line* line) noexcept nogil:
    cdef Py_ssize_t lanes = lanes_in(lane_of(op, type)), column = 0
    cdef vec totals[BLOCK_VECTORS]
    cdef Block block
    if is_tuned(op, type):
        column = fold_blocks(op, type, BLOCK_VECTORS, fold, taps, line, column)
        column = fold_blocks(op, type, 4, fold, taps, line, column)
    column = fold_blocks(op, type, 2, fold, taps, line, column)
    block.width = 1
    if column < line.length:
        block.columns[0] = block.columns[1] = line.length - lanes
        fold_columns(op, type, False, &block, taps, line.source, totals)
        put_columns(op, lane_of(op, type), False, &block, fold, line, totals)


cdef inline bint are_cache_lines(const Lines* lines, Py_ssize_t size) noexcept nogil:
    return (<size_t>lines.data[TARGET] | lines.plane[TARGET] | lines.row[TARGET] | lines.length * size) % 64 == 0


cdef inline Line first_line(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef bint bypasses = fold.bypasses and are_cache_lines(lines, size_of(lane))
    return Line(NULL, NULL, NULL, max(lines.length, lanes_in(lane)), finish_of(lines, fold), bypasses)


cdef inline void fold_lines(Op op, Type type, const Lines* given_lines, const Fold* given) noexcept nogil:
    cdef Lines lines = given_lines[0]  # Copies, which stores to the target cannot alias.
    cdef Fold fold = given[0]
    cdef Py_ssize_t plane, row
    cdef Taps taps = Taps(fold.taps, fold.tap_count)
    cdef Line line = first_line(op, type, &lines, &fold)
    for plane in range(lines.planes):
        line.source = line_at(&lines, SOURCE, plane, 0)
        line.target = line_at(&lines, TARGET, plane, 0)
        for row in range(lines.rows):
            if lines.data[EXTRA] != NULL:
                line.weights = line_at(&lines, EXTRA, plane, row)
            fold_line(op, type, &fold, &taps, &line)
            line.source += lines.row[SOURCE]
            line.target += lines.row[TARGET]
    if line.bypasses:
        finish_stores()


cdef inline void fill_line(Op op, Type lane, char* target, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t at = 0, last = max(length * size_of(lane) - VECTOR_BYTES, 0)
    while at >= 0:
        store(target + at, identity(op, lane))
        at = next_block(at, VECTOR_BYTES, last)


cdef inline void fill_lines(Op op, Type lane, const Lines* given) noexcept nogil:
    cdef Lines lines = given[0]
    cdef Py_ssize_t plane, row
    for plane in range(lines.planes):
        for row in range(lines.rows):
            fill_line(op, lane, line_at(&lines, TARGET, plane, row), lines.length)


cdef inline void fold_any_shape(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    if fold.tap_count == 0:
        fill_lines(op, lane_of(op, type), lines)
    else:
        fold_lines(op, type, lines, fold)


cdef inline void fold_by_shape(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    if op < SUM and type != F16 and fold.spread > 1:
        spread_by_shape(op, type, lines, fold)
    else:
        fold_any_shape(op, type, lines, fold)
