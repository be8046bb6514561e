# Windows that overlap a little, on wide pixels. Each column is reduced once, in memory order, and dealt out to the
# windows that hold it, in the target. Nothing else is written, so the first-level cache keeps the open windows.
#
# Requires lines of at least a vector, and windows that start and end in order.

cdef struct Hand:
    # The windows that hold one column: first those that have some already, then those that it opens.
    char* target
    Py_ssize_t step, started, opened
    bint finishes  # Before them comes one more, a float sum that the column ends and turns into a mean.
    Mean mean


cdef inline void deal_strip(
    Op op, Type lane, int width, const vec* totals, char* target, const Hand* hand
) noexcept nogil:
    cdef vec total
    cdef int j
    if sums_floats(op, lane) and hand.finishes:
        for j in range(width):
            total = add(lane, totals[j], load(target + j * VECTOR_BYTES))
            store(target + j * VECTOR_BYTES, mean_of(lane, total, &hand.mean))
        target += hand.step
    for _ in range(hand.started):
        put_strip(op, lane, width, True, totals, target)
        target += hand.step
    for _ in range(hand.opened):
        put_strip(op, lane, width, False, totals, target)
        target += hand.step


cdef inline Py_ssize_t deal_strips(
    Op op, Type type, int width, const char* source, const Taps* taps, const Hand* hand, Py_ssize_t length,
    Py_ssize_t channel,
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef vec totals[8]
    while channel <= length - width * lanes_in(lane):
        fold_strip(op, type, width, opaque(source + channel * size_of(type)), taps, totals)
        deal_strip(op, lane, width, totals, hand.target + channel * size_of(lane), hand)
        channel += width * lanes_in(lane)
    return channel


cdef inline void deal_column(
    Op op, Type type, const char* source, const Taps* taps, Hand hand, Py_ssize_t length
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t channel = 0, last = length - lanes_in(lane), i
    cdef bint finishes = sums_floats(op, lane) and hand.finishes
    cdef vec seed = load(hand.target + last * size_of(lane)) if finishes else identity(op, lane), total, unseen
    if is_tuned(op, type):
        channel = deal_strips(op, type, 8, source, taps, &hand, length, channel)
    channel = deal_strips(op, type, 4, source, taps, &hand, length, channel)
    channel = deal_strips(op, type, 1, source, taps, &hand, length, channel)
    if channel < length:  # The last vector overlaps the one before, which a sum must not take twice.
        fold_vectors(op, type, 1, source + last * size_of(type), taps, &total)
        unseen = both(total, trailing_bytes((length - channel) * size_of(lane))) if op >= SUM else total
        hand.target += last * size_of(lane)
        if finishes:
            store(hand.target, mean_of(lane, add(lane, total, seed), &hand.mean))
            hand.target += hand.step
        for i in range(hand.started + hand.opened):
            put_strip(op, lane, 1, i < hand.started, &unseen if i < hand.started else &total, hand.target)
            hand.target += hand.step


cdef inline Mean mean_over(const Spans* spans, Py_ssize_t positions) noexcept nogil:
    cdef float divisor = spans.divisor * (positions if spans.counted else 1)
    return Mean(<float>1 / divisor, 0 if spans.reciprocal else divisor, spans.root)


cdef inline Mean mean_of_window(const Spans* spans, Py_ssize_t window) noexcept nogil:
    return mean_over(spans, spans.end[window] - spans.first[window])


cdef void finish_window(Type real, char* sums, Py_ssize_t length, Mean mean) noexcept nogil:
    """Turn float sums into means, in place."""
    cdef char* last = sums + length * size_of(real) - VECTOR_BYTES
    cdef vec closing = mean_of(real, load(last), &mean)
    while sums < last:
        store(sums, mean_of(real, load(sums), &mean))
        sums += VECTOR_BYTES
    store(last, closing)


cdef inline void deal_line(
    Op op, Type type, const char* source, char* target, Py_ssize_t length, const Spans* spans
) noexcept nogil:
    cdef Taps taps = Taps(spans.taps, spans.tap_count)
    cdef Hand hand = Hand(target, spans.target_step, 0, 0, False, Mean(1, 0, False))
    cdef bint averages = sums_floats(op, lane_of(op, type)) and spans.divisor != 0
    cdef Py_ssize_t column, closed = 0, begun = 0
    for column in range(spans.first[0], spans.end[spans.count - 1]):
        hand.finishes = averages and closed < begun and spans.end[closed] == column + 1
        if hand.finishes:
            hand.mean = mean_of_window(spans, closed)
            closed += 1
        hand.started = begun - closed
        while begun < spans.count and spans.first[begun] == column:
            begun += 1
        hand.opened = begun - closed - hand.started
        deal_column(op, type, source + column * spans.source_step, &taps, hand, length)
        hand.target += hand.step * hand.finishes
        while closed < begun and spans.end[closed] == column + 1:
            if averages:
                finish_window(lane_of(op, type), hand.target, length, mean_of_window(spans, closed))
            hand.target += hand.step
            closed += 1


cdef inline void deal_lines(Op op, Type type, const Lines* lines, const Spans* given) noexcept nogil:
    cdef Spans spans = given[0]
    cdef Py_ssize_t plane, row
    for plane in range(lines.planes):
        for row in range(lines.rows):
            deal_line(
                op, type, line_at(lines, SOURCE, plane, row), line_at(lines, TARGET, plane, row), lines.length, &spans
            )
