# Folds of float32 that take a window column by column, a vector or two at a time. A column's rows are unrolled, so
# each load instruction stays in one row of the input and steps evenly, which is what prefetchers follow best.
#
# Lines that are not whole vectors are handled as in fold.pxi. Passes require lines of at least a vector.

cdef struct Columns:
    Taps rows  # Of the first column. Their number is a constant.
    Py_ssize_t count, step


cdef inline void take_columns(Op op, int width, const Columns* columns, const char* source, vec* totals) noexcept nogil:
    """Measured: sharing `fold_vectors` makes averages here 4% slower, and some SLIDEs a tenth."""
    cdef vec column[2]
    cdef const char* row
    cdef Py_ssize_t i
    cdef int j
    for _ in range(columns.count):
        source = opaque(source)
        for j in range(width):
            column[j] = load_lanes(op, F32, source + j * VECTOR_BYTES)
        for i in range(1, columns.rows.count):
            row = source + columns.rows.offsets[i]
            if width > 1:
                row = opaque(row)
            for j in range(width):
                column[j] = take_in(op, F32, column[j], row + j * VECTOR_BYTES)
        for j in range(width):
            totals[j] = combine(op, F32, totals[j], column[j])
        source += columns.step


cdef inline Py_ssize_t put_whole_columns(
    Op op, int width, bint seeded, const Columns* columns, const Fold* fold, const Line* line, Py_ssize_t at
) noexcept nogil:
    """Write blocks of `width` vectors while they end before the line does, and give the element after them."""
    cdef Py_ssize_t lanes = lanes_in(F32)
    cdef vec totals[2]
    cdef Block block
    cdef int j
    while at + width * lanes < line.length + (width > 1):
        block.width, block.columns[0], block.columns[1] = width, at, at + lanes
        for j in range(width):
            totals[j] = load(line.target + 4 * (at + j * lanes)) if seeded else identity(op, F32)
        take_columns(op, width, columns, line.source + 4 * at, totals)
        put_columns(op, F32, True, &block, fold, line, totals)
        at += width * lanes
    return at


cdef inline void walk_line(
    Op op, bint seeded, const Columns* columns, const Fold* fold, const Line* line
) noexcept nogil:
    """If `seeded`, the target holds the results of earlier columns."""
    cdef Py_ssize_t last = line.length - lanes_in(F32), at = 0
    cdef vec total = load(line.target + 4 * last) if seeded else identity(op, F32)
    cdef Block block
    if VECTOR_BYTES < 64:
        at = put_whole_columns(op, 2, seeded, columns, fold, line, at)
    if put_whole_columns(op, 1, seeded, columns, fold, line, at) < line.length:
        block.width, block.columns[0], block.columns[1] = 1, last, last
        take_columns(op, 1, columns, line.source + 4 * last, &total)
        put_columns(op, F32, True, &block, fold, line, &total)


cdef inline void walk_line_in_passes(Op op, Columns columns, const Fold* fold, Line line) noexcept nogil:
    """Take one column in each pass along a wide pixel, so that every row is read strictly in order."""
    cdef Py_ssize_t count = columns.count, done
    cdef Finish finish = line.finish
    cdef Fold unscaled = fold[0]
    columns.count, unscaled.scale, line.finish, line.bypasses = 1, 1, SUMS, False
    for done in range(count):
        if done == count - 1:
            unscaled.scale, line.finish = fold.scale, finish
        walk_line(op, done > 0, &columns, &unscaled, &line)
        line.source += columns.step


cdef inline void walk_lines(
    Op op, int height, bint in_passes, const Lines* given_lines, const Fold* given
) noexcept nogil:
    cdef Lines lines = given_lines[0]
    cdef Fold fold = given[0]
    cdef Py_ssize_t offsets[TALLEST_WALK]
    cdef Py_ssize_t count = fold.tap_count // height, plane
    cdef Columns columns = Columns(Taps(&offsets[0], height), count, fold.taps[height % fold.tap_count] - fold.taps[0])
    cdef Line line = first_line(op, F32, &lines, &fold)
    cdef int i
    for i in range(height):
        offsets[i] = fold.taps[i] - fold.taps[0] if i else 0
    for plane in range(lines.planes):
        line.source, line.target = line_at(&lines, SOURCE, plane, 0) + fold.taps[0], line_at(&lines, TARGET, plane, 0)
        for _ in range(lines.rows):
            if in_passes:
                walk_line_in_passes(op, columns, &fold, line)
            else:
                walk_line(op, False, &columns, &fold, &line)
            line.source += lines.row[SOURCE]
            line.target += lines.row[TARGET]
    if line.bypasses:
        finish_stores()


cdef inline void walk_by_height(Op op, bint in_passes, const Lines* lines, const Fold* fold) noexcept nogil:
    """Requires passes for more than nine rows, as `can_walk` in the planner does."""
    if fold.height == 2:
        walk_lines(op, 2, in_passes, lines, fold)
    elif fold.height == 3:
        walk_lines(op, 3, in_passes, lines, fold)
    elif fold.height == 4:
        walk_lines(op, 4, in_passes, lines, fold)
    elif fold.height == 5:
        walk_lines(op, 5, in_passes, lines, fold)
    elif fold.height == 6:
        walk_lines(op, 6, in_passes, lines, fold)
    elif fold.height == 7:
        walk_lines(op, 7, in_passes, lines, fold)
    elif fold.height == 8:
        walk_lines(op, 8, in_passes, lines, fold)
    elif fold.height == 9 or not in_passes:
        walk_lines(op, 9, in_passes, lines, fold)
    elif fold.height == 10:
        walk_lines(op, 10, in_passes, lines, fold)
    elif fold.height == 11:
        walk_lines(op, 11, in_passes, lines, fold)
    elif fold.height == 12:
        walk_lines(op, 12, in_passes, lines, fold)
    else:
        walk_lines(op, 13, in_passes, lines, fold)
