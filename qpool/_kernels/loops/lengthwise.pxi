# Argmax of one window at a time, with vectors along its rows. Each lane keeps the place of its best element, counted
# through the whole window, and the lowest place among the lanes that hold the maximum wins.

cdef inline vec across_lanes(Op op, Type lane, vec v) noexcept nogil:
    """Give the extreme of the 32- or 64-bit lanes in each of them."""
    cdef vec rotated = v
    for _ in range(VECTOR_BYTES // 16 - 1):
        rotated = pieces_after(rotated, rotated)
        v = combine(op, lane, v, rotated)
    v = combine(op, lane, v, join_pieces(v, v, 8))
    return v if size_of(lane) == 8 else combine(op, lane, v, join_pieces(v, v, 4))


cdef inline vec load_run(Type type, bint gathers, const char* source, Py_ssize_t step) noexcept nogil:
    return gather_lanes(type, source, step) if gathers else widen(type, source)


cdef inline uint32_t best_place(
    Op op, Type type, int width, bint gathers, const Contest* contest, const char* window
) noexcept nogil:
    """Requires rows of at least `width` vectors."""
    cdef Type lane = search_lane(type)
    cdef Py_ssize_t lanes = search_lanes(type), step = contest.run_step if gathers else size_of(type), row, at
    cdef vec best[4]
    cdef vec places[4]
    cdef vec place, top, value, numbers = shift_right(I32, False, lane_numbers(), size_of(lane) == 8)
    cdef const char* source
    cdef uint32_t first
    cdef int j
    for j in range(width):
        best[j], places[j] = load_run(type, gathers, window + j * lanes * step, step), splat_i32(0)
    for row in range(contest.tap_count):
        at = 0
        while at >= 0:
            source, place = window + contest.taps[row] + at * step, splat_i32(<int32_t>(row * contest.run + at))
            prefetch_block(source + PREFETCH_BYTES, 0 if gathers else width * lanes * step)
            for j in range(width):
                value = load_run(type, gathers, source + j * lanes * step, step)
                challenge(op, lane, value, place, &best[j], &places[j])
            at = next_block(at, width * lanes, contest.run - width * lanes)
    top = best[0]
    for j in range(1, width):
        top = combine(op, lane, top, best[j])
    top, place = across_lanes(op, lane, top), splat_i32(INT32_MAX)
    for j in range(width):
        places[j] = add(I32, places[j], add(I32, numbers, splat_i32(j * lanes)))
        challenge(op, lane, top, splat_i32(INT32_MAX), &best[j], &places[j])
        place = combine(MIN, I32, place, places[j])
    place = across_lanes(MIN, I32, place)
    memcpy(&first, &place, sizeof(first))
    return first


cdef inline void argmax_lengthwise(
    Op op, Type type, int width, bint gathers, const Lines* given_lines, const Contest* given
) noexcept nogil:
    """The taps are the starts of a window's rows. Indices are 64 bits wide."""
    cdef Lines lines = given_lines[0]
    cdef Contest contest = given[0]
    cdef Py_ssize_t size = size_of(type), plane, row, column
    cdef uint32_t place, tap
    cdef int64_t index, first_index
    cdef const char* source
    cdef const char* window
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source = lines.data[SOURCE] + start_of_row(&lines, &contest, plane, row)
            first_index = index_of_row(&contest, plane, row)
            if contest.bins != NULL:
                take_taps(&contest, given + is_long_bin(contest.bins, row))
            for column in range(lines.length):
                window = source + column * lines.step[SOURCE]
                place = best_place(op, type, width, gathers, &contest, window)
                tap, place = place // <uint32_t>contest.run, place % <uint32_t>contest.run
                index = first_index + column * contest.index_step + contest.labels[tap] + place * contest.run_label
                window += contest.taps[tap] + place * contest.run_step
                memcpy(line_at(&lines, TARGET, plane, row) + column * lines.step[TARGET], window, size)
                memcpy(line_at(&lines, EXTRA, plane, row) + column * lines.step[EXTRA], &index, sizeof(index))
