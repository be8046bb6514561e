# Argmax of many windows at once, one to a lane. All of them have their taps at the same offsets, unless they are bins.

cdef enum Gait:
    SINGLY       # A vector of windows at a time. The others need contiguous results.
    FOUR_TAPS    # The same, unrolled.
    IN_BLOCKS    # ABREAST vectors of a line at once, which share the reading of the taps' list ...
    ACROSS_ROWS  # ... or one from each of so many rows.
    IN_PIECES    # Blocks that each take a few taps in turn, so that a large window is read in order.
    WHOLE_2, WHOLE_3, WHOLE_6, WHOLE_8  # So many vectors hold a whole line of floats, so each tap is read in order.


cdef enum:
    PIECE_BYTES = 8192  # What a piece should read, if that makes FEWEST_IN_PIECE taps.


cdef inline int width_of(Gait gait) noexcept nogil:
    if gait >= WHOLE_2:
        return 2 if gait == WHOLE_2 else 3 if gait == WHOLE_3 else 6 if gait == WHOLE_6 else 8
    return ABREAST if gait >= IN_BLOCKS else 1


cdef inline Py_ssize_t block_of(Type type, Gait gait) noexcept nogil:
    """Give the windows of a line that are searched together."""
    return search_lanes(type) * (1 if gait == ACROSS_ROWS else width_of(gait))


cdef inline void store_winners(
    Type type, bint alternated, Gait gait, const Lines* lines, const Contest* contest, char* values, char* indices,
    int64_t index, const int64_t* growth, const vec* best, const vec* labels,
) noexcept nogil:
    cdef bint across = gait == ACROSS_ROWS
    cdef Py_ssize_t lanes = search_lanes(type), step = lines.step[EXTRA], j
    cdef Py_ssize_t value_jump = lines.row[TARGET] if across else lanes * lines.step[TARGET]
    cdef Py_ssize_t jump = lines.row[EXTRA] if across else lanes * step
    for j in range(width_of(gait)):
        store_values(type, values + j * value_jump, lines.step[TARGET], in_order(best[j]) if alternated else best[j])
    for j in range(width_of(gait) if across else 1):
        prefetch_block(values + j * value_jump + STORE_LEAD, block_of(type, gait) * size_of(type))
        prefetch_block(indices + j * jump + STORE_LEAD, block_of(type, gait) * 8)
    if contest.narrow:
        for j in range(width_of(gait)):
            store_narrow_indices(type, indices + j * jump, step, alternated, labels[j], index + growth[j * lanes])
    else:
        for j in range(width_of(gait)):
            store_indices(type, indices + j * jump, step, alternated, labels[j], splat_i64(index), growth + j * lanes)


cdef inline void argmax_line(
    Op op, Type type, Access access, Gait gait, const Lines* lines, const Contest* contest, const char* source,
    char* values, char* indices, int64_t index, const int64_t* growth, Py_ssize_t ahead, bint led, Py_ssize_t pace,
) noexcept nogil:
    """`growth` has what each lane adds to the index. An unrolled loop that is not `led` prefetches `ahead`."""
    cdef bint across = gait == ACROSS_ROWS
    cdef int width = width_of(gait)
    cdef Py_ssize_t step = lines.step[SOURCE], block = block_of(type, gait), first = 0
    cdef Py_ssize_t jump = lines.row[SOURCE] if across else search_lanes(type) * step
    cdef vec best[ABREAST]
    cdef vec labels[ABREAST]
    cdef const char* at
    while first >= 0:
        at = opaque(source + first * step)
        if access == EARLIER:
            find_best_again(op, type, width, contest, at, jump, best, labels)
        elif access == BINNED:
            find_best_in_bins(op, type, contest, source, first, best, labels)
        elif access >= SQUARE_BY_ROWS:
            find_best_in_squares(op, type, access, contest, at, best, labels)
        else:
            find_best(op, type, access, width, contest, at, step, jump, pace, best, labels)
        if led:
            lead_rows(at + contest.taps[3], first * step, block * step)
        elif gait == FOUR_TAPS:
            prefetch(at + contest.taps[0] + ahead + first * step * (access == CONTIGUOUS))
            prefetch(at + contest.taps[3] + ahead + first * step * (access == CONTIGUOUS))
        store_winners(
            type, access >= EVERY_OTHER, gait, lines, contest, values + first * lines.step[TARGET],
            indices + first * lines.step[EXTRA], index + first * contest.index_step, growth, best, labels,
        )
        first = next_block(first, block, lines.length - block)


cdef inline void argmax_line_in_pieces(
    Op op, Type type, const Lines* lines, const Contest* contest, const char* source, char* values, char* indices,
    int64_t index, const int64_t* growth, Py_ssize_t pace,
) noexcept nogil:
    """Requires a contiguous line of at least a block, whose lanes take at most LONGEST_PIECED bytes."""
    cdef Py_ssize_t size = size_of(type), block = block_of(type, IN_PIECES), jump = search_lanes(type) * size
    cdef Py_ssize_t piece = max(PIECE_BYTES // (lines.length * size), FEWEST_IN_PIECE), tap = 0, end, first, share
    cdef char held[2 * LONGEST_PIECED]
    cdef char* state
    cdef const char* at
    cdef vec best[ABREAST]
    cdef vec labels[ABREAST]
    cdef int j
    while tap < contest.tap_count:
        end, first, state = min(tap + piece, contest.tap_count), 0, held
        share = pace * (end - tap) // contest.tap_count
        while first >= 0:
            at = opaque(source + first * size)
            for j in range(ABREAST):
                if tap:
                    best[j], labels[j] = load(state + j * VECTOR_BYTES), load(state + LONGEST_PIECED + j * VECTOR_BYTES)
                else:
                    best[j] = widen(type, at + contest.taps[0] + j * jump)
                    labels[j] = splat_i32(contest.labels[0])
            find_better(op, type, CONTIGUOUS, ABREAST, contest, tap, end, at, size, jump, share, best, labels)
            for j in range(ABREAST):
                store(state + j * VECTOR_BYTES, best[j])
                store(state + LONGEST_PIECED + j * VECTOR_BYTES, labels[j])
            if end == contest.tap_count:
                store_winners(
                    type, False, IN_PIECES, lines, contest, values + first * size, indices + first * lines.step[EXTRA],
                    index + first * contest.index_step, growth, best, labels,
                )
            first, state = next_block(first, block, lines.length - block), state + ABREAST * VECTOR_BYTES
        tap = end


cdef inline void argmax_whole_line(
    Op op, Type type, Gait gait, const Lines* lines, const Contest* contest, const char* source, char* values,
    char* indices, int64_t index, const int64_t* growth, Py_ssize_t pace,
) noexcept nogil:
    """Requires a contiguous line of at most the gait's vectors, and at least half as many, rounded up."""
    cdef Type lane = search_lane(type)
    cdef Py_ssize_t size = size_of(type), column
    cdef vec best[BLOCK_VECTORS]
    cdef vec labels[BLOCK_VECTORS]
    cdef Block block
    cdef int width = width_of(gait), j
    block.width, block.columns[0], block.columns[1] = width, 0, lines.length - width // 2 * lanes_in(lane)
    find_best_in_block(op, type, &block, contest, source, pace, best, labels)
    prefetch_block(values + STORE_LEAD, width * VECTOR_BYTES)
    prefetch_block(indices + STORE_LEAD, width * lanes_in(lane) * 8)
    for j in range(width):
        store(values + column_of(lane, &block, j) * size, best[j])
    if contest.narrow:
        for j in range(width):
            column = column_of(lane, &block, j)
            store_narrow_indices(type, indices + 4 * column, 4, False, labels[j], index + column * contest.index_step)
    else:
        for j in range(width):
            column = column_of(lane, &block, j)
            store_indices(
                type, indices + 8 * column, 8, False, labels[j], splat_i64(index + column * contest.index_step), growth
            )


cdef inline void take_taps(Contest* contest, const Contest* sized) noexcept nogil:
    """Turn to the short bins, or to the long."""
    contest.taps, contest.labels, contest.tap_count, contest.run = sized.taps, sized.labels, sized.tap_count, sized.run


cdef inline void argmax_lines(
    Op op, Type type, Access access, Gait gait, bint binned, bint narrow, const Lines* given_lines, const Contest* given
) noexcept nogil:
    """Rows are bins if `binned`. Lines must hold a vector, and only bins may make narrow indices grow along them."""
    cdef Lines lines = given_lines[0]
    cdef Contest contest = given[0]
    cdef Py_ssize_t ahead = prefetch_distance(&lines, access == CONTIGUOUS), plane, row, tap, lane, j
    cdef Py_ssize_t rows = ABREAST if gait == ACROSS_ROWS else 1, lanes = search_lanes(type), advance
    cdef Py_ssize_t pace = 0 if gait == FOUR_TAPS else pace_of(contest.scout, lines.length, block_of(type, gait)) * rows
    cdef int64_t index, start
    cdef int64_t growth[ABREAST * 16]
    cdef const char* source
    cdef const char* line
    cdef char* values
    cdef char* indices
    cdef Py_ssize_t four_taps[4]
    cdef int32_t four_labels[4]
    contest.narrow = narrow  # This and what follows are so already, but become constants.
    if gait == FOUR_TAPS:
        for tap in range(4):
            four_taps[tap], four_labels[tap] = given.taps[tap], given.labels[tap]
        contest.taps, contest.labels, contest.tap_count = four_taps, four_labels, 4
    if gait != SINGLY:
        lines.step[TARGET], lines.step[EXTRA] = size_of(type), 4 if narrow else 8
    if access <= CONTIGUOUS or access >= EVERY_OTHER:
        lines.step[SOURCE] = size_of(type) * (1 + (access > CONTIGUOUS))
    cdef bint led = access >= SQUARE_BY_ROWS and suits_lead(
        contest.taps[3] - size_of(type) - contest.taps[0], lines.row[SOURCE], lines.length * lines.step[SOURCE]
    )
    for j in range(min(width_of(gait), ABREAST)):
        for lane in range(lanes):
            growth[j * lanes + lane] = lane * contest.index_step
            growth[j * lanes + lane] += j * (contest.index_row if rows > 1 else lanes * contest.index_step)
    for plane in range(lines.planes):
        source, index = line_at(&lines, SOURCE, plane, 0), contest.index + plane * contest.index_plane
        values, indices = line_at(&lines, TARGET, plane, 0), line_at(&lines, EXTRA, plane, 0)
        row = 0
        while row < lines.rows:
            line, start = source, index
            if binned:
                take_taps(&contest, given + is_long_bin(contest.bins, row))
                line, start = source + contest.bins.start[row], index + contest.bins.label[row]
            if gait >= WHOLE_2:
                argmax_whole_line(op, type, gait, &lines, &contest, line, values, indices, start, growth, pace)
            elif gait == IN_PIECES:
                argmax_line_in_pieces(op, type, &lines, &contest, line, values, indices, start, growth, pace)
            else:
                argmax_line(
                    op, type, access, gait, &lines, &contest, line, values, indices, start, growth, ahead, led, pace
                )
            advance = rows if rows == 1 or row + rows == lines.rows else min(rows, lines.rows - rows - row)
            row += advance
            values, indices = values + advance * lines.row[TARGET], indices + advance * lines.row[EXTRA]
            if not binned:
                source, index = source + advance * lines.row[SOURCE], index + advance * contest.index_row
