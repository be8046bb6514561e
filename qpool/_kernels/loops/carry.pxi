# Folds of 3 x 3 windows at a stride of two, on pixels of a few vectors. The last column of each window stays in
# registers as the first of the next, which saves a third of the loads. Lines are written as in fold.pxi.

cdef struct Cursor:
    const char* pixel
    const char* half  # Where the half of the block that is being read starts.
    Taps column


cdef inline vec fold_column(Op op, Type type, const Block* block, int j, Cursor* cursor) noexcept nogil:
    """Give each vector of a column in turn."""
    cdef int half = (block.width + 1) // 2, step = lanes_in(lane_of(op, type)) * size_of(type)
    cdef vec total
    if j % half == 0:
        cursor.half = opaque(cursor.pixel + block.columns[j // half] * size_of(type))
    fold_vectors(op, type, 1, cursor.half + j % half * step, &cursor.column, &total)
    return total


cdef inline void carry_lines(Op op, Type type, int width, const Lines* given_lines, const Fold* given) noexcept nogil:
    cdef Lines lines = given_lines[0]
    cdef Fold fold = given[0]
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t down = fold.taps[1] - fold.taps[0], across = fold.taps[3] - fold.taps[0], plane
    cdef Py_ssize_t offsets[3]
    cdef Cursor cursor = Cursor(NULL, NULL, Taps(&offsets[0], 3))
    cdef Line line = first_line(op, type, &lines, &fold)
    cdef vec carried[BLOCK_VECTORS]
    cdef vec total
    cdef Block block, single
    cdef int j
    offsets[0], offsets[1], offsets[2] = 0, down, 2 * down
    block.width, block.columns[0], block.columns[1] = width, 0, line.length - width // 2 * lanes_in(lane)
    line.finish = SCALED
    for plane in range(lines.planes):
        cursor.pixel, line.target = line_at(&lines, SOURCE, plane, 0) + fold.taps[0], line_at(&lines, TARGET, plane, 0)
        for j in range(width):
            carried[j] = fold_column(op, type, &block, j, &cursor)
        for _ in range(lines.rows):
            cursor.pixel += across
            for j in range(width):
                carried[j] = combine(op, lane, carried[j], fold_column(op, type, &block, j, &cursor))
            cursor.pixel += across
            if not line.bypasses:
                prefetch_block(line.target + STORE_LEAD, width * VECTOR_BYTES)
            for j in range(width):
                total, carried[j] = carried[j], fold_column(op, type, &block, j, &cursor)
                total = combine(op, lane, total, carried[j])
                single.width, single.columns[0] = 1, column_of(lane, &block, j)
                put_columns(op, lane, True, &single, &fold, &line, &total)
            line.target += lines.row[TARGET]
    if line.bypasses:
        finish_stores()


cdef inline void carry_by_width(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef Py_ssize_t lanes = lanes_in(lane_of(op, type))
    if lines.length <= lanes:
        carry_lines(op, type, 1, lines, fold)
    elif lines.length <= 2 * lanes:
        carry_lines(op, type, 2, lines, fold)
    elif lines.length <= 3 * lanes:
        carry_lines(op, type, 3, lines, fold)
    elif lines.length <= 4 * lanes or 4 * VECTOR_BYTES >= CARRIED_BYTES:
        carry_lines(op, type, 4, lines, fold)
    elif lines.length <= 6 * lanes:
        carry_lines(op, type, 6, lines, fold)
    else:
        carry_lines(op, type, BLOCK_VECTORS, lines, fold)


cdef inline bint can_carry(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef bint short = lines.length * size_of(lane_of(op, type)) <= min(BLOCK_VECTORS * VECTOR_BYTES, CARRIED_BYTES)
    cdef bint plain = is_tuned(op, type) and fold.spread <= 1 and finish_of(lines, fold) != ELABORATE
    if not (short and plain and is_square(fold.taps, fold.tap_count)):
        return False
    return lines.row[SOURCE] == 2 * (fold.taps[3] - fold.taps[0])
