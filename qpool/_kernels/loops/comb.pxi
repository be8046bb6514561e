# Strided windows on planes and narrow pixels, where one instruction can take any lanes of two vectors. A strip of a row
# is folded down the outer taps, and each tap along the row is then a permutation of that, so nothing is stored between.
#
# Nothing outside a row is read or written. Requires a window that spans at most one vector and one pixel.
#
# The loops read the `Schedule` (strips.pxi) as they go. Were its fields copied to variables, gcc would spill them.

cdef inline void take_teeth(
    Op op, Type lane, int count, Py_ssize_t taps, vec order, vec step, const vec* low, const vec* high, vec* totals
) noexcept nogil:
    """Take in the taps that follow the one at `order`."""
    cdef int i
    while taps:
        order, taps = add(counting_lane(lane), order, step), taps - 1
        for i in range(count):
            totals[i] = combine(op, lane, totals[i], permute(size_of(lane), low[i], high[i], order))


cdef inline void comb_rows(
    Op op, Type lane, int count, const Teeth* teeth, vec order, const vec* low, const vec* high, vec* totals
) noexcept nogil:
    cdef vec blocks[ABREAST]
    cdef int i
    for i in range(count):
        totals[i] = permute(size_of(lane), low[i], high[i], order)
    take_teeth(op, lane, count, teeth.block - 1, order, teeth.tap, low, high, totals)
    if not teeth.later_blocks:
        return
    for i in range(count):
        blocks[i] = totals[i]
    for _ in range(teeth.later_blocks):
        for i in range(count):
            blocks[i] = permute(size_of(lane), blocks[i], blocks[i], teeth.next_results)
            totals[i] = combine(op, lane, totals[i], blocks[i])
    order = add(counting_lane(lane), order, teeth.end_of_blocks)
    take_teeth(op, lane, count, teeth.rest, order, teeth.tap, low, high, totals)


cdef inline void take_strips(
    Op op, Type type, bint wide, int step, const Schedule* schedule, const Strip* strip, const char* source, vec* low,
    vec* high,
) noexcept nogil:
    """Take one tap into every `step`-th of the strips that are made at once. `source` is that of the first."""
    cdef int i
    for i in range(ABREAST // step):
        source = opaque(source + step * strip.apart.source * (i > 0))
        low[i * step] = take_in_some(op, type, low[i * step], source, strip.masks[0])
        if wide:
            high[i * step] = take_in_some(op, type, high[i * step], source + schedule.second, strip.masks[1])


cdef inline void prefetch_strips(
    Op op, Type type, bint wide, bint near, Schedule* schedule, const Strip* strip, const char* source
) noexcept nogil:
    cdef int lines = cache_lines_of(op, type, wide), i
    if near and schedule.pace:
        prefetch_block(schedule.cursor, 64 * ABREAST * lines)
        schedule.cursor += schedule.pace * lines
        return
    for i in range(ABREAST):
        source = opaque(source + (strip.apart.source if i else schedule.ahead))
        prefetch_block_to(near, source, 1)
        if lines > 1:
            prefetch_block_to(near, source + schedule.second, 1)


cdef inline void fold_strips(
    Op op, Type type, bint wide, bint near, Schedule* schedule, const Strip* strip, const char* source, vec* low,
    vec* high,
) noexcept nogil:
    """Where neighbours share taps, those are loaded once for each pair of strips."""
    cdef const Py_ssize_t* tap = schedule.taps.first
    cdef const char* start
    cdef int i
    for i in range(ABREAST):
        low[i] = high[i] = identity(op, lane_of(op, type))
    if not schedule.taps.shared:
        while tap != schedule.taps.end_of_own:
            start, tap = opaque(source + tap[0]), tap + 1
            take_strips(op, type, wide, 1, schedule, strip, start, low, high)
            prefetch_strips(op, type, wide, near, schedule, strip, start)
        return
    tap = schedule.taps.end_of_own
    while tap != schedule.taps.end_of_own + schedule.taps.shared:
        start, tap = opaque(source + tap[0]), tap + 1
        take_strips(op, type, wide, 2, schedule, strip, start, low, high)
    for i in range(0, ABREAST, 2):
        low[i + 1], high[i + 1] = low[i], high[i]
    tap = schedule.taps.first
    while tap != schedule.taps.end_of_own:
        take_strips(op, type, wide, 2, schedule, strip, source + tap[0], low, high)
        start, tap = opaque(source + tap[schedule.taps.shared]), tap + 1
        take_strips(op, type, wide, 2, schedule, strip, start + strip.apart.source, low + 1, high + 1)
        prefetch_strips(op, type, wide, near, schedule, strip, start)


cdef inline void comb_strips(
    Op op, Type type, bint near, Schedule* schedule, const Strip* strip, const char* source, char* target
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef vec low[ABREAST]
    cdef vec high[ABREAST]
    cdef vec totals[ABREAST]
    if strip.masks[1]:
        fold_strips(op, type, True, near, schedule, strip, source, low, high)
    else:
        fold_strips(op, type, False, near, schedule, strip, source, low, high)
    comb_rows(op, lane, ABREAST, &schedule.teeth, strip.order, low, high, totals)
    if op >= SUM and lane == F32 and schedule.weighing.divides:
        weigh_vectors(&schedule.weighing, strip.weights, ABREAST, totals)
    store_abreast(target, strip.apart.target, totals, strip.size)


cdef inline void comb_line(
    Op op, Type type, bint near, Schedule* schedule, const char* row, char* results
) noexcept nogil:
    cdef const Strip* strip = &schedule.strips[0]
    cdef const char* source
    cdef char* target
    cdef Py_ssize_t left
    while strip != schedule.end_of_strips:
        source, target, left = row + strip.source, results + strip.target, strip.count
        while True:
            comb_strips(op, type, near, schedule, strip, source, target)
            left -= 1
            if not left:
                break
            source, target = source + strip.source_step, target + strip.target_step
        strip += 1


cdef inline void comb_lines(Op op, Type type, bint near, const Lines* lines, Schedule* schedule) noexcept nogil:
    cdef Py_ssize_t plane = 0, left, step
    cdef const char* source
    cdef char* target
    while plane >= 0:
        source, target = line_at(lines, SOURCE, plane, 0), line_at(lines, TARGET, plane, 0)
        left = lines.rows - schedule.rows
        while True:
            comb_line(op, type, near, schedule, source, target)
            if not left:
                break
            step = min(left, schedule.rows)
            source, target, left = source + step * lines.row[SOURCE], target + step * lines.row[TARGET], left - step
        plane = next_block(plane, schedule.planes, lines.planes - schedule.planes)
