# Argmax of many windows at once, one to a 32-bit lane. All of them have their taps at the same offsets.

cdef enum Access:
    CONTIGUOUS, EVERY_OTHER, SCATTERED


cdef inline vec widen(Type type, const void* source) noexcept nogil:
    return load(source) if size_of(type) == 4 else load_widened(type, F32 if type == F16 else I32, source)


cdef inline vec load_tap(Type type, Access access, const char* source, Py_ssize_t step) noexcept nogil:
    """Load one element for each lane, and no byte outside the first to the last of them."""
    cdef Py_ssize_t lanes = lanes_in(I32)
    cdef vec first, second
    if access == CONTIGUOUS:
        return widen(type, source)
    if access == EVERY_OTHER:
        # The second load starts one element early, so it ends on the last that is needed and holds them in odd lanes.
        first = widen(type, source)
        second = widen(type, source + (lanes - 1) * size_of(type))
        return in_order(even_then_odd(first, second))
    return gather_lanes(type, source, step)


cdef inline void store_values(Type type, char* target, Py_ssize_t step, vec best) noexcept nogil:
    cdef Py_ssize_t size = size_of(type), lane
    cdef vec packed = best
    if type == F16:
        store_halves(&packed, best)
    elif size < 4:
        packed = in_order(alternate(0, 2, best, best))
        if size == 1:
            packed = in_order(alternate(0, 1, packed, packed))
    if step == size:
        memcpy(target, &packed, lanes_in(I32) * size)
    else:
        for lane in range(lanes_in(I32)):
            memcpy(target + lane * step, <char*>&packed + lane * size, size)


cdef inline void store_indices(
    char* target, Py_ssize_t step, bint narrow, vec labels, int64_t first, const vec* growth
) noexcept nogil:
    cdef vec wide[2]
    cdef Py_ssize_t lane
    cdef int half
    if narrow:
        store_values(I32, target, step, add(I32, labels, splat_i32(<int32_t>first)))
        return
    for half in range(2):
        wide[half] = add(I64, widen_half(half, labels), add(I64, splat_i64(first), growth[half]))
    if step == 8:
        store(target, wide[0])
        store(target + VECTOR_BYTES, wide[1])
    else:
        for lane in range(lanes_in(I32)):
            memcpy(target + lane * step, <char*>wide + lane * 8, 8)


cdef inline void argmax_lines(
    Type type, Access access, bint plain, const Lines* given_lines, const Contest* given
) noexcept nogil:
    """Requires lines of at least one vector. Narrow indices must not grow along a line.

    A `plain` copy of the loop takes four taps and contiguous results.
    """
    cdef Type lane = F32 if type >= F16 else I32
    cdef Lines lines = given_lines[0]
    cdef Contest contest = given[0]
    cdef Py_ssize_t lanes = lanes_in(I32), step = lines.step[SOURCE], plane, row, column, tap
    cdef Py_ssize_t ahead = prefetch_distance(&lines)
    cdef int64_t index
    cdef int64_t ramp[16]
    cdef vec growth[2]
    cdef vec best, labels, value
    cdef const char* source
    cdef Py_ssize_t four_taps[4]
    cdef int32_t four_labels[4]
    if plain:
        for tap in range(4):
            four_taps[tap], four_labels[tap] = given.taps[tap], given.labels[tap]
        contest.taps, contest.labels, contest.tap_count = four_taps, four_labels, 4
        lines.step[TARGET], lines.step[EXTRA] = size_of(type), 4 if contest.narrow else 8
        step = size_of(type) * (1 + (access == EVERY_OTHER))
    for column in range(lanes):
        ramp[column] = column * contest.index_step
    memcpy(growth, ramp, sizeof(growth))
    for plane in range(lines.planes):
        for row in range(lines.rows):
            index = contest.index + plane * contest.index_plane + row * contest.index_row
            column = 0
            while column >= 0:
                source = line_at(&lines, SOURCE, plane, row) + column * step
                best = load_tap(type, access, source + contest.taps[0], step)
                labels = splat_i32(contest.labels[0])
                for tap in range(1, contest.tap_count):
                    value = load_tap(type, access, source + contest.taps[tap], step)
                    challenge(lane, value, splat_i32(contest.labels[tap]), &best, &labels)
                if plain and access == EVERY_OTHER:
                    prefetch(source + contest.taps[0] + ahead)
                    prefetch(source + contest.taps[3] + ahead)
                store_values(
                    type, line_at(&lines, TARGET, plane, row) + column * lines.step[TARGET], lines.step[TARGET], best
                )
                store_indices(
                    line_at(&lines, EXTRA, plane, row) + column * lines.step[EXTRA], lines.step[EXTRA],
                    contest.narrow, labels, index + column * contest.index_step, growth,
                )
                column = next_block(column, lanes, lines.length - lanes)


cdef inline void argmax_by_taps(Type type, Access access, const Lines* lines, const Contest* contest) noexcept nogil:
    if contest.tap_count == 4 and lines.step[TARGET] == size_of(type) and lines.step[EXTRA] == 8 - 4 * contest.narrow:
        argmax_lines(type, access, True, lines, contest)
    else:
        argmax_lines(type, access, False, lines, contest)


cdef inline void argmax_by_access(Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    if lines.step[SOURCE] == size_of(type):
        argmax_by_taps(type, CONTIGUOUS, lines, contest)
    elif lines.step[SOURCE] == 2 * size_of(type) and contest.dense:
        argmax_by_taps(type, EVERY_OTHER, lines, contest)
    else:
        argmax_lines(type, SCATTERED, False, lines, contest)


cdef void argmax_entry(Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    if type == F32:
        argmax_by_access(F32, lines, contest)
    elif type == F16:
        argmax_by_access(F16, lines, contest)
    elif type == U8:
        argmax_by_access(U8, lines, contest)
    elif type == I8:
        argmax_by_access(I8, lines, contest)
    elif type == U16:
        argmax_by_access(U16, lines, contest)
    elif type == I16:
        argmax_by_access(I16, lines, contest)
    else:
        argmax_by_access(I32, lines, contest)
