# Folds of lines that are one block each, so that nothing is decided between them. They are written as in fold.pxi.

cdef inline Py_ssize_t block_bytes(Op op, Type type, int width) noexcept nogil:
    """Give the input that `width` vectors of results take from one tap."""
    return width * lanes_in(lane_of(op, type)) * size_of(type)


cdef inline void fold_short_lines(
    Op op, Type type, int count, int width, bint led, const Lines* given_lines, const Fold* given
) noexcept nogil:
    """`count` is a constant number of taps, of which nine must make a square, or zero for any number."""
    cdef Lines lines = given_lines[0]
    cdef Fold fold = given[0]
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t offsets[MOST_UNROLLED_TAPS]
    cdef Py_ssize_t origin = fold.taps[0] if count else 0, plane, row, tap
    cdef Taps taps = Taps(&offsets[0], count) if count else Taps(fold.taps, fold.tap_count)
    cdef Line line = first_line(op, type, &lines, &fold)
    cdef vec totals[BLOCK_VECTORS]
    cdef Block block
    block.width, block.columns[0], block.columns[1] = width, 0, line.length - width // 2 * lanes_in(lane)
    line.finish, line.bypasses = SCALED if count else line.finish, line.bypasses and width > 2
    for tap in range(count):
        offsets[tap] = fold.taps[tap] - origin if tap else 0
    for plane in range(lines.planes):
        line.source, line.target = line_at(&lines, SOURCE, plane, 0) + origin, line_at(&lines, TARGET, plane, 0)
        for row in range(lines.rows):
            if led:
                lead_rows(line.source + offsets[1], row * lines.row[SOURCE], 2 * block_bytes(op, type, width))
            if width <= 2:
                prefetch(line.target + PREFETCH_BYTES // 2)
            fold_columns(op, type, count == 9, &block, &taps, line.source, totals)
            put_columns(op, lane, True, &block, &fold, &line, totals)
            line.source += lines.row[SOURCE]
            line.target += lines.row[TARGET]
    if line.bypasses:
        finish_stores()


cdef inline bint suits_led_pixels(Op op, Type type, int width, const Lines* lines, const Fold* fold) noexcept nogil:
    """Whether four taps are two rows that suit a lead, and each window moves on by no more than it reads."""
    cdef Py_ssize_t step = lines.row[SOURCE], pitch = fold.taps[1] - fold.taps[0]
    return step <= 2 * block_bytes(op, type, width) and suits_lead(pitch, lines.plane[SOURCE], lines.rows * step)


cdef inline void fold_short_by_count(Op op, Type type, int width, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef Py_ssize_t count = 0 if finish_of(lines, fold) == ELABORATE else fold.tap_count
    if count == 2:
        fold_short_lines(op, type, 2, width, False, lines, fold)
    elif count == 3:
        fold_short_lines(op, type, 3, width, False, lines, fold)
    elif count == 4 and suits_led_pixels(op, type, width, lines, fold):
        fold_short_lines(op, type, 4, width, True, lines, fold)
    elif count == 4:
        fold_short_lines(op, type, 4, width, False, lines, fold)
    elif is_square(fold.taps, count):
        fold_short_lines(op, type, 9, width, False, lines, fold)
    else:
        fold_short_lines(op, type, 0, width, False, lines, fold)


cdef inline void fold_short_by_width(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef Py_ssize_t lanes = lanes_in(lane_of(op, type))
    if lines.length <= lanes:
        fold_short_by_count(op, type, 1, lines, fold)
    elif lines.length <= 2 * lanes:
        fold_short_by_count(op, type, 2, lines, fold)
    elif lines.length <= 3 * lanes:
        fold_short_lines(op, type, 0, 3, False, lines, fold)
    elif lines.length <= 4 * lanes:
        fold_short_lines(op, type, 0, 4, False, lines, fold)
    elif lines.length <= 5 * lanes:
        fold_short_lines(op, type, 0, 5, False, lines, fold)
    elif lines.length <= 6 * lanes:
        fold_short_lines(op, type, 0, 6, False, lines, fold)
    else:
        fold_short_lines(op, type, 0, BLOCK_VECTORS, False, lines, fold)


cdef inline bint has_short_lines(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef bint plain = fold.tap_count and fold.spread <= 1 and lines.data[EXTRA] == NULL
    return plain and is_tuned(op, type) and lines.length <= BLOCK_VECTORS * lanes_in(lane_of(op, type))
