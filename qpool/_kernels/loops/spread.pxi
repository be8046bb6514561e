# Long extremes along rows of one channel. Taps several elements apart are loaded and combined, and the elements between
# them are then taken in by shifting the registers. That saves the lowest rungs of a ladder, and many misaligned loads.
#
# Reads up to two vectors past what its windows hold. Lines that are not whole vectors are handled as in fold.pxi.

cdef inline vec fold_taps(Op op, Type lane, const char* source, const Taps* taps) noexcept nogil:
    cdef vec total
    fold_vectors(op, lane, 1, source, taps, &total)
    return total


cdef inline vec spread_on(Op op, Type lane, int count, int step, vec* held, vec following) noexcept nogil:
    """Combine each lane of `held` with those after it, `count` in all and `step` lanes apart, and move on."""
    cdef vec after = pieces_after(held[0], following), total = held[0]
    cdef int i
    for i in range(1, count):
        total = combine(op, lane, total, join_pieces(held[0], after, i * step * size_of(lane)))
    held[0] = following
    return total


cdef inline void spread_line(
    Op op, Type lane, int spread, const Taps* taps, const char* source, char* target, Py_ssize_t vectors
) noexcept nogil:
    cdef vec ones = fold_taps(op, lane, source, taps), fours = ones, value
    if spread > 4:
        source += VECTOR_BYTES
        fours = spread_on(op, lane, 4, 1, &ones, fold_taps(op, lane, source, taps))
    for _ in range(vectors):
        source = opaque(source + VECTOR_BYTES)
        value = spread_on(op, lane, 4, 1, &ones, fold_taps(op, lane, source, taps))
        store_in_stream(target, spread_on(op, lane, spread // 4, 4, &fours, value) if spread > 4 else value)
        target += VECTOR_BYTES


cdef inline void spread_lines(
    Op op, Type lane, int spread, int count, const Lines* given, const Fold* fold
) noexcept nogil:
    cdef Lines lines = given[0]
    cdef Py_ssize_t offsets[MOST_SPREAD_TAPS]
    cdef Py_ssize_t last = max(lines.length * size_of(lane) - VECTOR_BYTES, 0), plane, row, tap
    cdef Taps taps = Taps(&offsets[0], count)
    cdef const char* source
    cdef char* target
    for tap in range(count):
        offsets[tap] = fold.taps[min(tap, fold.tap_count - 1)]  # An extreme may take a tap twice.
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source, target = line_at(&lines, SOURCE, plane, row), line_at(&lines, TARGET, plane, row)
            spread_line(op, lane, spread, &taps, source, target, last // VECTOR_BYTES + 1)
            if last % VECTOR_BYTES:
                spread_line(op, lane, spread, &taps, source + last, target + last, 1)


cdef inline void spread_by_shape(Op op, Type lane, const Lines* lines, const Fold* fold) noexcept nogil:
    if fold.spread == 4:
        spread_lines(op, lane, 4, 4, lines, fold)
    elif fold.tap_count == 2:
        spread_lines(op, lane, widest_spread(lane), 2, lines, fold)
    elif fold.tap_count <= 3:
        spread_lines(op, lane, widest_spread(lane), 3, lines, fold)
    elif fold.tap_count == 4:
        spread_lines(op, lane, widest_spread(lane), 4, lines, fold)
    elif fold.tap_count <= 6:
        spread_lines(op, lane, widest_spread(lane), 6, lines, fold)
    else:
        spread_lines(op, lane, widest_spread(lane), MOST_SPREAD_TAPS, lines, fold)
