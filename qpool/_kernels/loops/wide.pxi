# Argmax of types that need 64-bit lanes. They are not tuned, so one loop takes any strides.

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


cdef inline void argmax_wide(Type type, const Lines* given_lines, const Contest* given) noexcept nogil:
    """Requires lines of at least one vector."""
    cdef Lines lines = given_lines[0]
    cdef Contest contest = given[0]
    cdef Py_ssize_t lanes = lanes_in(I64), step = lines.step[SOURCE], plane, row, column, tap
    cdef int size = size_of(type)
    cdef int64_t ramp[8]
    cdef int64_t index
    cdef vec best, labels, value, wins
    cdef const char* source
    cdef char* indices
    for column in range(lanes):
        ramp[column] = column * contest.index_step
    for plane in range(lines.planes):
        for row in range(lines.rows):
            index, column = contest.index + plane * contest.index_plane + row * contest.index_row, 0
            while column >= 0:
                source = line_at(&lines, SOURCE, plane, row) + column * step
                best, labels = load_wide(size, source, step), wide_labels(size, &contest, source, 0)
                for tap in range(1, contest.tap_count):
                    value = load_wide(size, source + contest.taps[tap], step)
                    wins = beats(I64 if type == U32 else type, value, best)
                    best = choose(wins, value, best)
                    labels = choose(wins, wide_labels(size, &contest, source, tap), labels)
                labels = add(I64, labels, add(I64, load(ramp), splat_i64(index + column * contest.index_step)))
                store_wide(
                    size, line_at(&lines, TARGET, plane, row) + column * lines.step[TARGET], lines.step[TARGET], best
                )
                indices = line_at(&lines, EXTRA, plane, row) + column * lines.step[EXTRA]
                if contest.narrow:
                    store_wide(4, indices, lines.step[EXTRA], labels)
                else:
                    store_wide(8, indices, lines.step[EXTRA], labels)
                column = next_block(column, lanes, lines.length - lanes)


cdef void argmax_wide_by_type(Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    if type == F64:
        argmax_wide(F64, lines, contest)
    elif type == I64:
        argmax_wide(I64, lines, contest)
    elif type == U64:
        argmax_wide(U64, lines, contest)
    else:
        argmax_wide(U32, lines, contest)
