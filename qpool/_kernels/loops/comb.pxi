# Strided windows on planes and narrow pixels, where one instruction can take any lanes of two vectors. A strip of a row
# is folded down the outer taps, and each tap along the row is then a permutation of that, so nothing is stored between.
#
# Nothing outside a row is read or written. Requires a window that spans at most one vector and one pixel.

cdef enum:
    MOST_STRIPS = 4  # A row has one kind of strip at its left end, one inside, and up to two at its right end.
    COMB_LEAD = 4096  # Measured: the fewest bytes by which prefetching should lead.
    LONG_ROW = 4096   # Measured: from this many bytes, or half as many if windows take several, rows go one at a time.


cdef struct Strip:
    # Like strips that follow each other, in bytes from the start of a row.
    Py_ssize_t source, target, source_step, target_step, count
    uint64_t masks[2]  # The real lanes of each vector that is loaded.
    vec order          # The lane of each result's first tap. Left of the row it is negative, and wraps to a masked one.
    vec weights        # Divisors, or their reciprocals.


cdef inline bint has_comb(Op op, Type type) noexcept nogil:
    """Must cover `Machine.permutes` in the planner, for a first pass."""
    return HAS_PERMUTE and is_tuned(op, type) and (op != SUM or type != U16)


cdef inline Type counting_lane(Type lane) noexcept nogil:
    return I32 if lane == F32 else lane


cdef inline void comb_rows(
    Op op, Type lane, int count, const Comb* comb, vec order, const vec* low, const vec* high, vec* totals
) noexcept nogil:
    cdef Type counting = counting_lane(lane)
    cdef int i
    for i in range(count):
        totals[i] = permute(size_of(lane), low[i], high[i], order)
    for _ in range(1, comb.kernel):
        order = add(counting, order, splat(counting, comb.dilation * comb.channels))
        for i in range(count):
            totals[i] = combine(op, lane, totals[i], permute(size_of(lane), low[i], high[i], order))


cdef inline void fold_strips(
    Op op, Type type, bint wide, const Comb* comb, const uint64_t* masks, const char* source, Py_ssize_t apart,
    Py_ssize_t ahead, vec* low, vec* high,
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t tap, second = lanes_in(lane) * size_of(type)
    cdef const char* start
    cdef int i
    for i in range(ABREAST):
        low[i] = high[i] = identity(op, lane)
    for tap in range(comb.tap_count):
        start = opaque(source + comb.taps[tap])
        for i in range(ABREAST):
            low[i] = take_in_some(op, type, low[i], start + i * apart, masks[0])
            if wide:
                high[i] = take_in_some(op, type, high[i], start + i * apart + second, masks[1])
        start = opaque(start + ahead)
        for i in range(ABREAST):
            prefetch_block(start + i * apart, (1 + wide) * second)


cdef inline void comb_strips(
    Op op, Type type, const Comb* comb, const Strip* strip, const char* source, char* target, Apart apart,
    Py_ssize_t ahead,
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef vec low[ABREAST]
    cdef vec high[ABREAST]
    cdef vec totals[ABREAST]
    if strip.masks[1]:
        fold_strips(op, type, True, comb, strip.masks, source, apart.source, ahead, low, high)
    else:
        fold_strips(op, type, False, comb, strip.masks, source, apart.source, ahead, low, high)
    comb_rows(op, lane, ABREAST, comb, strip.order, low, high, totals)
    if op >= SUM and lane == F32 and comb.weighing.divides:
        weigh_abreast(&comb.weighing, strip.weights, totals)
    store_abreast(target, apart.target, totals, strip.target_step)


cdef inline vec first_taps(int size, const Comb* comb) noexcept nogil:
    """Give the lane of each result's first tap, in a strip that starts with a window."""
    cdef int reciprocal = 0xffff // <int>comb.channels + 1, skipped = (comb.stride - 1) * comb.channels, i
    cdef vec order
    for i in range(VECTOR_BYTES // size):  # This vectorises, as a division would not.
        write_bits(<char*>&order + i * size, i + (i * reciprocal >> 16) * skipped, size)
    return order


cdef vec weigh_strip(const Comb* comb, const Strip* strip) noexcept nogil:
    cdef vec columns = splat_f32(1)
    cdef vec ones[2]
    cdef int half
    if comb.counted:
        for half in range(2):
            ones[half] = combine_some(SUM, splat_f32(0), columns, strip.masks[half])
        comb_rows(SUM, F32, 1, comb, strip.order, &ones[0], &ones[1], &columns)
    columns = multiply(F32, combine(MAX, F32, columns, splat_f32(1)), splat_f32(comb.divisor))
    return divide_f32(splat_f32(1), columns) if comb.weighing.reciprocal else columns


cdef inline uint64_t low_bits(Py_ssize_t count) noexcept nogil:
    return ~<uint64_t>0 >> 64 - count if count > 0 else 0


cdef int plan_strips(Op op, Type type, const Comb* comb, Strip* strips) noexcept nogil:
    """Cut a row into kinds of strip, and give their number."""
    cdef Type lane = lane_of(op, type), counting = counting_lane(lane)
    cdef Py_ssize_t channels = comb.channels, lanes = lanes_in(lane), extent = (comb.kernel - 1) * comb.dilation + 1
    cdef Py_ssize_t most = min(lanes // channels, (2 * lanes // channels - extent) // comb.stride + 1)
    cdef Py_ssize_t done = 0, results, first, end, real
    cdef vec order = first_taps(size_of(lane), comb)
    cdef Strip* strip = strips
    cdef int half
    while done < comb.results:
        results, first = min(most, comb.results - done), done * comb.stride - comb.left
        end = first + (results - 1) * comb.stride + extent
        real = (min(end, comb.columns) - max(first, 0)) * channels
        strip.count = 1
        if first >= 0 and end <= comb.columns:
            strip.count = min((comb.results - done) // results, (comb.columns - end) // (results * comb.stride) + 1)
        strip.source = max(first, 0) * channels * size_of(type)
        strip.source_step = results * comb.stride * channels * size_of(type)
        strip.target = done * channels * size_of(lane)
        strip.target_step = results * channels * size_of(lane)
        strip.order = add(counting, order, splat(counting, min(first, 0) * channels))
        for half in range(2):
            strip.masks[half] = low_bits(min(real - half * lanes, lanes))
        if op >= SUM and lane == F32 and comb.weighing.divides:
            strip.weights = weigh_strip(comb, strip)
        done += results * strip.count
        strip += 1
    return strip - strips


cdef inline void comb_line(
    Op op, Type type, const Comb* comb, const Strip* strips, int kinds, const char* source, char* target, Apart lines,
    Py_ssize_t ahead,
) noexcept nogil:
    """Write the four lines that lie `lines` apart or, if that is zero, one line."""
    cdef const Strip* strip
    cdef Py_ssize_t at, together
    cdef Apart apart
    cdef int kind
    for kind in range(kinds):
        strip, apart, together, at = &strips[kind], lines, 1, 0
        if not lines.target and strip.count >= ABREAST:
            apart, together = Apart(strip.source_step, strip.target_step), ABREAST
        while at >= 0:
            comb_strips(
                op, type, comb, strip, source + strip.source + at * strip.source_step,
                target + strip.target + at * strip.target_step, apart, ahead,
            )
            at = next_block(at, together, strip.count - together)


cdef inline Py_ssize_t repeated_lines(Py_ssize_t count) noexcept nogil:
    """Give the lines that are made twice, as the last four overlap those before."""
    return -count & (ABREAST - 1)


cdef inline Py_ssize_t lead_of(Py_ssize_t step) noexcept nogil:
    """Give the offset of the same strip some steps later. The hardware's prefetchers cannot follow so many lines."""
    return step * ((COMB_LEAD - 1) // max(step, -step) + 1) if step else COMB_LEAD


cdef inline void comb_lines(Op op, Type type, const Lines* given_lines, const Comb* given) noexcept nogil:
    cdef Lines lines = given_lines[0]
    cdef Comb comb = given[0]
    cdef Strip strips[MOST_STRIPS]
    cdef int kinds = plan_strips(op, type, given, strips)
    cdef Py_ssize_t planes = 1, rows = 1, plane = 0, row, ahead
    cdef bint by_rows = repeated_lines(lines.rows) * lines.planes < repeated_lines(lines.planes) * lines.rows
    cdef Apart apart = Apart(0, 0)
    cdef bint short = comb.columns * comb.channels * size_of(type) * min(comb.tap_count, 2) < LONG_ROW
    if short and lines.rows >= ABREAST and (by_rows or lines.planes < ABREAST):
        rows, apart = ABREAST, Apart(lines.row[SOURCE], lines.row[TARGET])
    elif short and lines.planes >= ABREAST:
        planes, apart = ABREAST, Apart(lines.plane[SOURCE], lines.plane[TARGET])
    ahead = lead_of(ABREAST * apart.source if short else lines.row[SOURCE] * (comb.tap_count > 1))
    while plane >= 0:
        row = 0
        while row >= 0:
            comb_line(
                op, type, &comb, strips, kinds, line_at(&lines, SOURCE, plane, row),
                line_at(&lines, TARGET, plane, row), apart, ahead,
            )
            row = next_block(row, rows, lines.rows - rows)
        plane = next_block(plane, planes, lines.planes - planes)
