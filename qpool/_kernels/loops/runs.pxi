# Long windows of short pixels that are contiguous in memory. A window is folded as rows of many pixels, which fill
# whole vectors, and the one row that is left is folded in the same way until it is a pixel.
#
# Reads and writes nothing outside its windows. Requires lanes of at most 8 bytes, at most RUN_ROW / 8 channels, and at
# most LONGEST_RUN elements in a window, which make few enough rows for bytes to be summed in 16-bit lanes.

cdef enum:
    RADIX = 8
    MOST_RUN_ROWS = 256


cdef struct Pixels:
    const char* data
    Type type
    Py_ssize_t count, channels


cdef Pixels fold_pixels(Op op, Pixels given, Py_ssize_t rows, float divisor, char* target) noexcept nogil:
    """Combine `rows` successive runs like the given one."""
    cdef Py_ssize_t taps[MOST_RUN_ROWS]
    cdef Py_ssize_t length = given.count * given.channels, size = length * size_of(given.type), row
    cdef Type lane = lane_of(op, given.type)
    cdef Lines lines
    cdef Fold fold
    for row in range(rows):
        taps[row] = row * size
    lines.data[SOURCE], lines.data[TARGET], lines.data[EXTRA] = <char*>given.data, target, NULL
    lines.planes, lines.rows, lines.length = 1, 1, length
    lines.plane[SOURCE] = lines.plane[TARGET] = lines.row[SOURCE] = lines.row[TARGET] = 0
    fold = Fold(&taps[0], rows, 1, False, 0, 0, 1, divisor, False, 0, 0, False, Shift(False, 0, 0))
    if rows > MOST_UNROLLED_TAPS and size >= LONG_LINE:
        fold.pass_taps = WIDENING_PASS_TAPS
    fold_entry(op, given.type, &lines, &fold)
    store(target + max(length * size_of(lane), VECTOR_BYTES), splat_i32(0))  # What the next fold may run over.
    return Pixels(target, lane, given.count, given.channels)


cdef Pixels fold_to_a_row(Op op, Pixels window, char* target) noexcept nogil:
    """Give a number of pixels that is a power of two."""
    cdef Py_ssize_t pixel = window.channels * size_of(window.type), lanes = lanes_in(lane_of(op, window.type)), size
    cdef Pixels row = Pixels(window.data, window.type, 1, window.channels), folded
    cdef vec short[3]
    while row.count * row.channels < lanes or 2 * row.count <= min(RUN_ROW // row.channels, window.count // RADIX):
        row.count *= 2
    if row.count > window.count:
        memset(short, 0, sizeof(short))
        row.data, row.count = <char*>memcpy(short, window.data, window.count * pixel), 1
    folded = fold_pixels(op, row, window.count // row.count, 0, target)
    if window.count % row.count:  # The last row overlaps the one before, which a sum must not take twice.
        size = row.channels * size_of(folded.type)
        row.data += (window.count - row.count) * pixel
        fold_pixels(op, row, 1, 0, target + row.count * size)
        if op >= SUM:
            memset(target + row.count * size, 0, (row.count - window.count % row.count) * size)
        folded.count *= 2
    return folded


cdef void reduce_run(Op op, Pixels window, float divisor, char* target) noexcept nogil:
    cdef char space[2 * RUN_ROW * 8 + 2 * RUN_ROW + 8 * VECTOR_BYTES]  # Two rows, then what a fold leaves of them.
    cdef char* first = space + (-<size_t>space & (VECTOR_BYTES - 1))
    cdef char* second = first + 2 * RUN_ROW * 8 + 2 * VECTOR_BYTES
    cdef Pixels left = fold_to_a_row(SUM if op == WIDE_SUM and window.type <= I8 else op, window, first)
    cdef Py_ssize_t rows
    while True:
        rows = min(left.count, RADIX)
        left.count //= rows
        left = fold_pixels(
            op if op == WIDE_SUM and left.type <= I16 else min(op, SUM), left, rows, divisor if left.count == 1 else 0,
            second if left.data == first else first,
        )
        if left.count == 1:
            memcpy(target, left.data, left.channels * size_of(left.type))
            return
