# Folds of 3 x 3 windows at a stride of two. The last column of each window is kept as the first of the next, which
# saves a third of the loads: in registers, or in a buffer for a wide pixel.
#
# A long row would leave the first-level cache before the windows below need it again, so two rows of results are then
# made at once. Lines are written as in fold.pxi.

cdef enum:
    SHORTEST_PAIRED_ROW = 9000  # Measured, in bytes.
    PAIRED_VECTORS = 4          # The widest pixel that stays in registers for two rows.


cdef struct Cursor:
    const char* source  # The top of a column.
    char* target
    Py_ssize_t across, down, target_down


cdef inline void fold_column(
    Op op, Type type, int height, const char* source, Py_ssize_t down, vec* totals
) noexcept nogil:
    """Reduce a vector of a column, for one window or for two that share a row."""
    cdef vec row = load_lanes(op, type, source)
    cdef int i
    for i in range(height):
        totals[i] = take_in(op, type, row, source + (2 * i + 1) * down)
        row = load_lanes(op, type, source + (2 * i + 2) * down)
        totals[i] = combine(op, lane_of(op, type), totals[i], row)


cdef inline void carry_vector(
    Op op, Type type, int height, int column, const Cursor* cursor, const char* source, Py_ssize_t at,
    const Fold* fold, Line line, vec* carried,
) noexcept nogil:
    """Take in a vector of the first, middle or last column of a window. The last ends it, and begins the next."""
    cdef Type lane = lane_of(op, type)
    cdef vec fresh[2]
    cdef vec total
    cdef Block single
    cdef int i
    single.width, single.columns[0] = 1, at
    fold_column(op, type, height, source, cursor.down, fresh)
    for i in range(height):
        total = combine(op, lane, carried[i], fresh[i]) if column else fresh[i]
        carried[i] = total if column < 2 else fresh[i]
        if column == 2:
            line.target = cursor.target + i * cursor.target_down
            put_columns(op, lane, True, &single, fold, &line, &total)


cdef inline void carry_column(
    Op op, Type type, int width, int height, int column, Cursor* cursor, const Fold* fold, Line line, vec* carried
) noexcept nogil:
    """Go along a pixel of `width` vectors or, if that is zero, of any length."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t lanes = lanes_in(lane), size = size_of(type), at = 0
    cdef int half = (width + 1) // 2, j
    cdef const char* source = cursor.source
    if width and column == 2 and not line.bypasses:
        for j in range(height):
            prefetch_block(cursor.target + j * cursor.target_down + STORE_LEAD, width * VECTOR_BYTES)
    for j in range(width):
        if j == half:
            at = line.length - width // 2 * lanes
            source = opaque(source + at * size)
        carry_vector(
            op, type, height, column, cursor, source + j % half * lanes * size, at + j % half * lanes, fold, line,
            &carried[j * height],
        )
    if not width:
        while at < line.length - lanes:
            carry_vector(op, type, height, column, cursor, opaque(source + at * size), at, fold, line, carried)
            at, carried = at + lanes, carried + height
        at = line.length - lanes
        carry_vector(op, type, height, column, cursor, opaque(source + at * size), at, fold, line, carried)
    cursor.source = opaque(cursor.source + cursor.across)


cdef inline void carry_rows(
    Op op, Type type, int width, int height, const Lines* lines, const Fold* fold, Py_ssize_t plane, Line line
) noexcept nogil:
    cdef vec registers[2 * BLOCK_VECTORS]
    cdef char space[2 * CARRIED_BYTES + VECTOR_BYTES]
    cdef vec* carried = &registers[0] if width else <vec*>(space + (-<size_t>space & (VECTOR_BYTES - 1)))
    cdef Cursor cursor = Cursor(
        line_at(lines, SOURCE, plane, 0) + fold.taps[0], line_at(lines, TARGET, plane, 0), lines.row[SOURCE] // 2,
        fold.taps[1] - fold.taps[0], lines.plane[TARGET],
    )
    carry_column(op, type, width, height, 0, &cursor, fold, line, carried)
    for _ in range(lines.rows):
        carry_column(op, type, width, height, 1, &cursor, fold, line, carried)
        carry_column(op, type, width, height, 2, &cursor, fold, line, carried)
        cursor.target += lines.row[TARGET]


cdef inline bint is_best_paired(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    """Lines that are overrun must be written in order."""
    cdef bint long = lines.rows * lines.row[SOURCE] >= SHORTEST_PAIRED_ROW and lines.length >= lanes_in(type)
    return long and not is_widened(op, type) and lines.plane[SOURCE] == 2 * (fold.taps[1] - fold.taps[0])


cdef inline void carry_lines(Op op, Type type, int width, const Lines* given_lines, const Fold* given) noexcept nogil:
    cdef Lines lines = given_lines[0]
    cdef Fold fold = given[0]
    cdef Line line = first_line(op, type, &lines, &fold)
    cdef bint paired = width <= PAIRED_VECTORS and is_best_paired(op, type, &lines, &fold)
    cdef Py_ssize_t pairs = lines.planes // 2 if paired else 0, plane
    line.finish = SCALED if width else line.finish
    for plane in range(pairs):
        carry_rows(op, type, width, 2, &lines, &fold, 2 * plane, line)
    for plane in range(2 * pairs, lines.planes):
        carry_rows(op, type, width, 1, &lines, &fold, plane, line)
    if line.bypasses:
        finish_stores()


cdef inline void carry_by_width(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef Py_ssize_t lanes = lanes_in(lane_of(op, type))
    cdef Py_ssize_t registers = PAIRED_VECTORS if is_best_paired(op, type, lines, fold) else BLOCK_VECTORS
    if lines.length > registers * lanes or finish_of(lines, fold) == ELABORATE:
        carry_lines(op, type, 0, lines, fold)
    elif lines.length <= lanes:
        carry_lines(op, type, 1, lines, fold)
    elif lines.length <= 2 * lanes:
        carry_lines(op, type, 2, lines, fold)
    elif lines.length <= 3 * lanes:
        carry_lines(op, type, 3, lines, fold)
    elif lines.length <= 4 * lanes:
        carry_lines(op, type, 4, lines, fold)
    elif lines.length <= 6 * lanes:
        carry_lines(op, type, 6, lines, fold)
    else:
        carry_lines(op, type, BLOCK_VECTORS, lines, fold)


cdef inline bint can_carry(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    """Measured: the shortest lines are better stacked, if their sums are hard to finish."""
    cdef Py_ssize_t size = lines.length * size_of(lane_of(op, type))
    cdef bint fits = size <= CARRIED_BYTES and (size > 2 * VECTOR_BYTES or finish_of(lines, fold) != ELABORATE)
    cdef bint plain = is_tuned(op, type) and fold.spread <= 1 and lines.data[EXTRA] == NULL
    if not (fits and plain and is_square(fold.taps, fold.tap_count)):
        return False
    return lines.row[SOURCE] == 2 * (fold.taps[3] - fold.taps[0])
