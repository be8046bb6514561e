# Argmax of types that need 64-bit lanes. They are not tuned: one loop takes any strides, and a copy of it takes blocks
# of contiguous vectors, whose comparisons do not wait for each other.

cdef enum:
    WIDE_BLOCK = 4


cdef inline vec load_wide(int size, const char* source, Py_ssize_t step) noexcept nogil:
    return load(source) if step == size == 8 else gather_wide(size, source, step)


cdef inline void store_wide(int size, char* target, Py_ssize_t step, vec v) noexcept nogil:
    if step == size == 8:
        store_in_stream(target, v)
    else:
        scatter(target, step, size, lanes_in(I64), &v, 8)


cdef inline vec wide_labels(int size, const Contest* contest, const char* source, Py_ssize_t tap) noexcept nogil:
    cdef vec labels = splat_i64(contest.labels[tap])
    if contest.earlier_labels == NULL:
        return labels
    cdef size_t element = <size_t>(source + contest.taps[tap] - contest.earlier_values) // size
    return add(I64, labels, gather_wide(4, <const char*>(contest.earlier_labels + element), 4))


cdef inline void find_best_wide(
    Type type, int width, const Contest* contest, const char* source, Py_ssize_t step, vec* best, vec* labels
) noexcept nogil:
    cdef int size = size_of(type), j
    cdef Py_ssize_t tap
    cdef vec value, wins, label = wide_labels(size, contest, source, 0)
    for j in range(width):
        best[j], labels[j] = load_wide(size, source + j * VECTOR_BYTES, step), label
    for tap in range(1, contest.tap_count):
        label = wide_labels(size, contest, source, tap)
        for j in range(width):
            value = load_wide(size, source + contest.taps[tap] + j * VECTOR_BYTES, step)
            wins = beats(I64 if type == U32 else type, value, best[j])
            best[j], labels[j] = blend(wins, value, best[j]), blend(wins, label, labels[j])


cdef inline void argmax_wide(Type type, int width, const Lines* given_lines, const Contest* given) noexcept nogil:
    """Requires lines of at least `width` vectors, and `suits_wide_blocks` if that is more than one."""
    cdef Lines lines = given_lines[0]
    cdef Contest contest = given[0]
    cdef Py_ssize_t lanes = lanes_in(I64), step = lines.step[SOURCE], plane, row, first, column
    cdef int size = size_of(type), j
    cdef int64_t ramp[8]
    cdef int64_t index
    cdef vec best[WIDE_BLOCK]
    cdef vec labels[WIDE_BLOCK]
    cdef vec found
    cdef const char* source
    cdef char* values
    cdef char* indices
    if width > 1:  # These are so already, but become constants.
        step = lines.step[TARGET] = lines.step[EXTRA] = 8
        contest.earlier_labels, contest.narrow = NULL, False
    for column in range(lanes):
        ramp[column] = column * contest.index_step
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source, values = line_at(&lines, SOURCE, plane, row), line_at(&lines, TARGET, plane, row)
            indices = line_at(&lines, EXTRA, plane, row)
            index, first = contest.index + plane * contest.index_plane + row * contest.index_row, 0
            while first >= 0:
                find_best_wide(type, width, &contest, source + first * step, step, best, labels)
                for j in range(width):
                    column = first + j * lanes
                    found = add(I64, labels[j], add(I64, load(ramp), splat_i64(index + column * contest.index_step)))
                    store_wide(size, values + column * lines.step[TARGET], lines.step[TARGET], best[j])
                    if contest.narrow:
                        store_wide(4, indices + column * lines.step[EXTRA], lines.step[EXTRA], found)
                    else:
                        store_wide(8, indices + column * lines.step[EXTRA], lines.step[EXTRA], found)
                first = next_block(first, width * lanes, lines.length - width * lanes)


cdef inline bint suits_wide_blocks(const Lines* lines, const Contest* contest) noexcept nogil:
    cdef bint packed = lines.step[SOURCE] == lines.step[TARGET] == lines.step[EXTRA] == 8 and not contest.narrow
    return packed and contest.earlier_labels == NULL and suits(lines.length, WIDE_BLOCK * lanes_in(I64))


cdef inline void argmax_wide_by_width(Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    if suits_wide_blocks(lines, contest):
        argmax_wide(type, WIDE_BLOCK, lines, contest)
    else:
        argmax_wide(type, 1, lines, contest)


cdef void argmax_wide_by_type(Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    if type == F64:
        argmax_wide_by_width(F64, lines, contest)
    elif type == I64:
        argmax_wide_by_width(I64, lines, contest)
    elif type == U64:
        argmax_wide_by_width(U64, lines, contest)
    else:
        argmax_wide(U32, 1, lines, contest)
