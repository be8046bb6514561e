# Argmax of many windows at once, one to a 32-bit lane. All of them have their taps at the same offsets.

cdef enum Access:
    EARLIER_BLOCKS, EARLIER  # The contiguous winners of an earlier pass.
    CONTIGUOUS_BLOCKS, CONTIGUOUS, SCATTERED
    EVERY_OTHER  # From here on, windows are searched in the order of lanes that `alternate` gives.
    SQUARE_BY_ROWS, SQUARE_BY_COLUMNS  # 2 x 2 at a stride of two along a line, in either order of taps.


cdef inline int width_of(Access access) noexcept nogil:
    """Give the vectors of windows that are searched together."""
    return 4 if access == CONTIGUOUS_BLOCKS or access == EARLIER_BLOCKS else 1


cdef inline Type search_lane(Type type) noexcept nogil:
    return F32 if type >= F16 else I32


cdef inline vec widen(Type type, const void* source) noexcept nogil:
    return load(source) if size_of(type) == 4 else load_widened(type, search_lane(type), source)


cdef inline vec widen_up_to(Type type, const char* source, int needed) noexcept nogil:
    """Give the first `needed` lanes, which are all but at most four. Reads before `source`, and not after them."""
    cdef int unneeded = lanes_in(I32) - needed
    cdef vec earlier = widen(type, source - unneeded * size_of(type))
    return join_pieces(earlier, pieces_after(earlier, earlier), 4 * unneeded)


cdef inline vec load_tap(Type type, Access access, bint dense, const char* source, Py_ssize_t step) noexcept nogil:
    """Load one element for each lane, and no byte outside the first to the last of them."""
    cdef Py_ssize_t lanes = lanes_in(I32), advance = lanes * size_of(type)
    cdef vec first, second
    if access <= CONTIGUOUS:
        return widen(type, source)
    if access == EVERY_OTHER:
        # The second load starts one element early, so it ends on the last that is needed and holds them in odd lanes.
        first = widen(type, source)
        second = widen(type, source + (lanes - 1) * size_of(type))
        return even_then_odd(first, second)
    if dense and step == 3 * size_of(type):
        second = widen_up_to(type, source + 2 * advance, lanes - 2)
        return every_third(4, 0, widen(type, source), widen(type, source + advance), second)
    if dense and step == 4 * size_of(type):
        first = halve(MAX, I32, False, widen(type, source), widen(type, source + advance))
        second = widen_up_to(type, source + 3 * advance, lanes - 3)
        return halve(MAX, I32, False, first, halve(MAX, I32, False, widen(type, source + 2 * advance), second))
    return gather_lanes(type, source, step)


cdef inline void scatter(
    char* target, Py_ssize_t step, int size, int count, const vec* lanes, int pitch
) noexcept nogil:
    """Write `size` bytes from each of `count` lanes, which are `pitch` bytes apart."""
    cdef Py_ssize_t lane
    for lane in range(count):
        memcpy(target + lane * step, <const char*>lanes + lane * pitch, size)


cdef inline void store_values(Type type, char* target, Py_ssize_t step, vec best) noexcept nogil:
    cdef Py_ssize_t size = size_of(type)
    cdef vec packed = best
    if type == F16:
        store_halves(&packed, best)
    elif size < 4:
        packed = low_parts(size, best)
    if step == size:
        prefetch(target + STORE_LEAD)
        memcpy(target, &packed, lanes_in(I32) * size)
    else:
        scatter(target, step, size, lanes_in(I32), &packed, size)


cdef inline void store_indices(
    char* target, Py_ssize_t step, bint narrow, bint alternated, vec labels, const vec* firsts
) noexcept nogil:
    """`firsts` holds the index of each lane's first tap, in 64-bit lanes unless they are narrow."""
    cdef vec wide[2]
    cdef int half
    if narrow:
        store_values(I32, target, step, add(I32, in_order(labels) if alternated else labels, firsts[0]))
        return
    for half in range(2):
        wide[half] = widen_half(half, labels) if alternated else interleave(half, 4, labels, splat_i32(0))
        wide[half] = add(I64, wide[half], firsts[half])
    if step == 8:
        store_in_stream(target, wide[0])
        store_in_stream(target + VECTOR_BYTES, wide[1])
    else:
        scatter(target, step, 8, lanes_in(I32), wide, 8)


cdef inline void load_pairs(Type type, const char* source, vec* pair) noexcept nogil:
    """Give the even and the odd elements of two vectors, both in the order that `in_order` takes."""
    cdef vec first = widen(type, source), second = widen(type, source + lanes_in(I32) * size_of(type))
    pair[0], pair[1] = alternate(0, 4, first, second), alternate(1, 4, first, second)


cdef inline void find_best_again(
    Op op, Type type, int width, const Contest* contest, const char* source, vec* best, vec* labels
) noexcept nogil:
    """Search contiguous winners of an earlier pass, whose labels add to those of the taps."""
    cdef Type lane = search_lane(type)
    cdef Py_ssize_t lanes = lanes_in(I32), size = size_of(type), tap
    cdef const char* earlier = <const char*>contest.earlier_labels + (source - contest.earlier_values) * (4 // size)
    cdef vec label
    cdef int j
    for j in range(width):
        best[j] = widen(type, source + j * lanes * size)
        labels[j] = add(I32, splat_i32(contest.labels[0]), load(earlier + j * VECTOR_BYTES))
    for tap in range(1, contest.tap_count):
        for j in range(width):
            label = load(earlier + contest.taps[tap] * (4 // size) + j * VECTOR_BYTES)
            label = add(I32, splat_i32(contest.labels[tap]), label)
            challenge(op, lane, widen(type, source + contest.taps[tap] + j * lanes * size), label, &best[j], &labels[j])


cdef inline void find_best(
    Op op, Type type, Access access, const Contest* contest, const char* source, Py_ssize_t step, vec* best,
    vec* labels,
) noexcept nogil:
    """Alternated lanes are left so."""
    cdef Type lane = search_lane(type)
    cdef vec square[4]
    cdef vec value
    cdef Py_ssize_t tap, advance = lanes_in(I32) * size_of(type)
    cdef int j
    for j in range(width_of(access)):
        labels[j] = splat_i32(contest.labels[0])
    if access < SQUARE_BY_ROWS:
        for j in range(width_of(access)):
            best[j] = load_tap(type, access, contest.dense, source + contest.taps[0] + j * advance, step)
        for tap in range(1, contest.tap_count):
            for j in range(width_of(access)):
                value = load_tap(type, access, contest.dense, source + contest.taps[tap] + j * advance, step)
                challenge(op, lane, value, splat_i32(contest.labels[tap]), &best[j], &labels[j])
        return
    load_pairs(type, source + contest.taps[0], &square[0])
    load_pairs(type, source + contest.taps[3] - size_of(type), &square[2])
    if access == SQUARE_BY_COLUMNS:
        square[1], square[2] = square[2], square[1]
    for tap in range(1, 4):
        challenge(op, lane, square[tap], splat_i32(contest.labels[tap]), &square[0], labels)
    best[0] = square[0]


cdef inline void argmax_lines(
    Op op, Type type, Access access, bint plain, bint narrow, const Lines* given_lines, const Contest* given
) noexcept nogil:
    """Requires lines of at least one vector. Narrow indices must not grow along a line.

    A `plain` copy of the loop takes four taps. It needs contiguous results, as blocks do.
    """
    cdef Lines lines = given_lines[0]
    cdef Contest contest = given[0]
    cdef Py_ssize_t lanes = lanes_in(I32), step = lines.step[SOURCE], plane, row, column, tap
    cdef Py_ssize_t ahead = prefetch_distance(&lines, access == CONTIGUOUS), block = width_of(access) * lanes, first
    cdef int64_t index
    cdef int64_t ramp[16]
    cdef vec growth[2]
    cdef vec firsts[2]
    cdef vec best[4]
    cdef vec labels[4]
    cdef const char* source
    cdef const char* at
    cdef char* values
    cdef char* indices
    cdef Py_ssize_t four_taps[4]
    cdef int32_t four_labels[4]
    cdef int half, j
    if plain:
        for tap in range(4):
            four_taps[tap], four_labels[tap] = given.taps[tap], given.labels[tap]
        contest.taps, contest.labels, contest.tap_count = four_taps, four_labels, 4
    if plain or width_of(access) > 1:
        lines.step[TARGET], lines.step[EXTRA] = size_of(type), 4 if narrow else 8
        step = size_of(type) * (1 + (access > CONTIGUOUS))
    for column in range(lanes):
        ramp[column] = column * contest.index_step
    memcpy(growth, ramp, sizeof(growth))
    for plane in range(lines.planes):
        source = line_at(&lines, SOURCE, plane, 0)
        values, indices = line_at(&lines, TARGET, plane, 0), line_at(&lines, EXTRA, plane, 0)
        index = contest.index + plane * contest.index_plane
        for row in range(lines.rows):
            first = 0
            while first >= 0:
                at = opaque(source + first * step)
                if access <= EARLIER:
                    find_best_again(op, type, width_of(access), &contest, at, best, labels)
                else:
                    find_best(op, type, access, &contest, at, step, best, labels)
                if plain:
                    prefetch(at + contest.taps[0] + ahead + first * step * (access == CONTIGUOUS))
                    prefetch(at + contest.taps[3] + ahead + first * step * (access == CONTIGUOUS))
                elif access > EARLIER and unlikely(contest.lead_count):
                    for tap in range(contest.lead_count):
                        prefetch_block(at + contest.leads[tap], block * step)
                for j in range(width_of(access)):
                    column = first + j * lanes
                    for half in range(2):
                        firsts[half] = add(I64, splat_i64(index + column * contest.index_step), growth[half])
                    if narrow:
                        firsts[0] = splat_i32(<int32_t>index)
                    if access >= EVERY_OTHER:
                        best[j] = in_order(best[j])
                    store_values(type, values + column * lines.step[TARGET], lines.step[TARGET], best[j])
                    store_indices(
                        indices + column * lines.step[EXTRA], lines.step[EXTRA], narrow, access >= EVERY_OTHER,
                        labels[j], firsts,
                    )
                first = next_block(first, block, lines.length - block)
            source += lines.row[SOURCE]
            values += lines.row[TARGET]
            indices += lines.row[EXTRA]
            index += contest.index_row


cdef inline bint has_packed_results(Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    return lines.step[TARGET] == size_of(type) and lines.step[EXTRA] == (4 if contest.narrow else 8)


cdef inline bint suits_blocks(Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    cdef Py_ssize_t block = width_of(CONTIGUOUS_BLOCKS) * lanes_in(I32)
    return has_packed_results(type, lines, contest) and (lines.length % block == 0 or lines.length > 3 * block)


cdef inline void argmax_again(Op op, Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    if suits_blocks(type, lines, contest):
        argmax_lines(op, type, EARLIER_BLOCKS, False, contest.narrow, lines, contest)
    else:
        argmax_lines(op, type, EARLIER, False, contest.narrow, lines, contest)


cdef inline void argmax_by_access(Op op, Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    cdef const Py_ssize_t* taps = contest.taps
    cdef Py_ssize_t size = size_of(type), step = lines.step[SOURCE]
    cdef bint narrow = contest.narrow
    cdef bint plain = has_packed_results(type, lines, contest) and contest.tap_count == 4
    cdef bint halves = plain and step == 2 * size
    if step == size and plain and narrow:
        argmax_lines(op, type, CONTIGUOUS, True, True, lines, contest)
    elif step == size and plain:
        argmax_lines(op, type, CONTIGUOUS, True, False, lines, contest)
    elif step == size and suits_blocks(type, lines, contest):
        argmax_lines(op, type, CONTIGUOUS_BLOCKS, False, narrow, lines, contest)
    elif step == size:
        argmax_lines(op, type, CONTIGUOUS, False, narrow, lines, contest)
    elif halves and not narrow and taps[1] - taps[0] == size and taps[3] - taps[2] == size:
        argmax_lines(op, type, SQUARE_BY_ROWS, True, False, lines, contest)
    elif halves and taps[2] - taps[0] == size and taps[3] - taps[1] == size:
        argmax_lines(op, type, SQUARE_BY_COLUMNS, True, narrow, lines, contest)
    elif step == 2 * size and contest.dense:
        argmax_lines(op, type, EVERY_OTHER, False, narrow, lines, contest)
    else:
        argmax_lines(op, type, SCATTERED, False, narrow, lines, contest)
