# Prepares a call of COMB: cuts its rows into strips, and decides all that the loop would otherwise decide for each.
#
# The order in which floats are added follows the shape of the call, which therefore must not follow the thread count.
# Requires rows that are a whole number of elements apart.

cdef enum:
    # A row has one kind of strip at its left end, one inside, and up to two at its right end. If those inside go four
    # at a time, the last four may be a kind of their own.
    MOST_STRIPS = 5
    LONG_ROW = 4096  # Measured: from this many bytes, or half as many if windows take several, rows go one at a time.
    CURSOR_LEAD = 3072  # Measured: the bytes by which the cursor is ahead of the farthest row that is being read.
    MOST_PACE = 300     # A cursor that skipped more of the input would be of little use.


cdef struct Strip:
    # Like strips that follow each other, in bytes from the start of a row.
    Py_ssize_t source, target, source_step, target_step, count
    Apart apart
    Py_ssize_t size    # Of its results.
    uint64_t masks[2]  # The real lanes of each vector that is loaded.
    vec order          # The lane of each result's first tap. Left of the row it is negative, and wraps to a masked one.
    vec weights        # Divisors, or their reciprocals.


cdef struct Teeth:
    # The taps along a row: a block of them, then blocks that are the first of later windows, and then the rest.
    Py_ssize_t block, later_blocks, rest
    vec tap            # In each lane, the lanes from one tap to the next ...
    vec end_of_blocks  # ... and from the first tap to the last of the last block.
    vec next_results   # The lane of the next window's result.


cdef struct Packing:
    # Short rows share a strip: so many in all, and so many in its first vector, where they lie `pitch` lanes apart.
    Py_ssize_t rows, first_rows, pitch


cdef struct Schedule:
    Py_ssize_t planes, rows  # How many are made at once ...
    Apart apart              # ... as four strips this far apart, or zero if they are not from different lines.
    Packing packing
    Py_ssize_t second        # From a strip's first vector to its second.
    OuterTaps taps
    Py_ssize_t ahead         # Where to prefetch, from each load.
    Py_ssize_t pace          # If not zero, the bytes by which a cursor moves on for every four cache lines loaded ...
    const char* cursor       # ... which then prefetches instead, in memory order.
    Weighing weighing
    Teeth teeth
    Strip* end_of_strips
    Strip strips[MOST_STRIPS]


cdef inline Type counting_lane(Type lane) noexcept nogil:
    return I32 if lane == F32 else lane


cdef inline vec lanes_of_pixels(int size, int channels, int first, int stride) noexcept nogil:
    """Give an order for `permute` that takes pixels at a stride."""
    cdef int reciprocal = 0xffff // channels + 1, skipped = (stride - 1) * channels, i
    cdef vec order
    for i in range(VECTOR_BYTES // size):  # This vectorises, as a division would not.
        write_bits(<char*>&order + i * size, first * channels + i + (i * reciprocal >> 16) * skipped, size)
    return order


cdef inline void plan_teeth(Type lane, const Comb* comb, bint packed, Teeth* teeth) noexcept nogil:
    """A window of several strides is made of blocks of one stride, each of which several windows share."""
    cdef bint in_blocks = not packed and comb.dilation == 1 and 2 <= comb.stride <= comb.kernel // 2
    teeth.block = comb.stride if in_blocks else comb.kernel
    teeth.later_blocks, teeth.rest = comb.kernel // teeth.block - 1, comb.kernel % teeth.block
    teeth.tap = splat(counting_lane(lane), comb.dilation * comb.channels)
    teeth.end_of_blocks = splat(counting_lane(lane), (comb.kernel - teeth.rest - 1) * comb.channels)
    teeth.next_results = lanes_of_pixels(size_of(lane), comb.channels, 1, 1)


cdef vec weigh_strip(const Comb* comb, const Teeth* teeth, const Strip* strip) noexcept nogil:
    cdef vec columns = splat_f32(1)
    cdef vec ones[2]
    cdef int half
    if comb.counted:
        for half in range(2):
            ones[half] = combine_some(SUM, splat_f32(0), columns, strip.masks[half])
        comb_rows(SUM, F32, 1, teeth, strip.order, &ones[0], &ones[1], &columns)
    return weigh_columns(columns, comb.divisor, comb.weighing.reciprocal)


cdef inline Strip* take_abreast(Strip* strip) noexcept nogil:
    """Let four strips of one row be made at once, and give the last kind that results."""
    cdef Py_ssize_t left_over = strip.count % ABREAST, last = strip.count - ABREAST
    strip.apart = Apart(strip.source_step, strip.target_step)
    strip.source_step *= ABREAST
    strip.target_step *= ABREAST
    strip.count //= ABREAST
    if not left_over:
        return strip
    strip[1] = strip[0]
    strip[1].source += last * strip.apart.source
    strip[1].target += last * strip.apart.target
    strip[1].count = 1
    return strip + 1


cdef inline void pack_rows(Type lane, const Packing* packing, Strip* strip) noexcept nogil:
    """Repeat a strip that is a whole row. Padding still falls on masked lanes, as the rows are far enough apart."""
    cdef Type counting = counting_lane(lane)
    cdef uint64_t mask = strip.masks[0]
    cdef Py_ssize_t row, start
    cdef vec orders[2]
    cdef bint second
    for row in range(packing.rows):
        second = row >= packing.first_rows
        start = (row - second * packing.first_rows) * packing.pitch
        strip.masks[second] |= mask << start
        start += second * lanes_in(lane)
        store(<char*>orders + row * strip.size, add(counting, strip.order, splat(counting, start)))
    strip.order, strip.size = orders[0], strip.size * packing.rows


cdef inline void plan_strips(Type lane, int size, const Comb* comb, Schedule* schedule) noexcept nogil:
    """Cut a row of elements of `size` bytes."""
    cdef Type counting = counting_lane(lane)
    cdef Py_ssize_t channels = comb.channels, lanes = lanes_in(lane), extent = (comb.kernel - 1) * comb.dilation + 1
    cdef Py_ssize_t most = min(lanes // channels, (2 * lanes // channels - extent) // comb.stride + 1)
    cdef Py_ssize_t done = 0, results, first, end, real
    cdef vec order = lanes_of_pixels(size_of(lane), channels, 0, comb.stride)
    cdef Strip* strip = schedule.strips
    cdef int half
    plan_teeth(lane, comb, schedule.packing.rows > 1, &schedule.teeth)
    while done < comb.results:
        results, first = min(most, comb.results - done), done * comb.stride - comb.left
        end = first + (results - 1) * comb.stride + extent
        real = (min(end, comb.columns) - max(first, 0)) * channels
        strip.count, strip.apart = 1, schedule.apart
        if first >= 0 and end <= comb.columns:
            strip.count = min((comb.results - done) // results, (comb.columns - end) // (results * comb.stride) + 1)
        strip.source = max(first, 0) * channels * size
        strip.source_step = results * comb.stride * channels * size
        strip.target = done * channels * size_of(lane)
        strip.target_step = strip.size = results * channels * size_of(lane)
        strip.order = add(counting, order, splat(counting, min(first, 0) * channels))
        for half in range(2):
            strip.masks[half] = lowest_bits(min(max(real - half * lanes, 0), lanes))
        if schedule.packing.rows > 1:
            pack_rows(lane, &schedule.packing, strip)
        if lane == F32 and comb.weighing.divides:
            strip.weights = weigh_strip(comb, &schedule.teeth, strip)
        done += results * strip.count
        if not schedule.apart.target and strip.count >= ABREAST:
            strip = take_abreast(strip)
        strip += 1
    schedule.end_of_strips = strip


cdef Packing choose_packing(Type lane, int size, const Lines* lines, const Comb* comb) noexcept nogil:
    """Rows can share a strip if the windows of each span at most a vector, and their results follow each other."""
    cdef Py_ssize_t lanes = lanes_in(lane), results = comb.results * comb.channels, pitch = lines.row[SOURCE] // size
    cdef Py_ssize_t span = ((comb.results - 1) * comb.stride + (comb.kernel - 1) * comb.dilation + 1) * comb.channels
    if span > lanes or lines.row[TARGET] != results * size_of(lane):
        return Packing(1, 1, 0)
    cdef Py_ssize_t each = (lanes - span) // pitch + 1 if pitch >= span else 1
    cdef Py_ssize_t most = lines.rows if lines.planes >= ABREAST else max(lines.rows // ABREAST, 1)
    return Packing(min(2 * each, lanes // results, most), each, pitch)


cdef void choose_lines(int size, const Lines* lines, const Comb* comb, Schedule* schedule) noexcept nogil:
    """Decide whether the strips that are made at once are from four rows, or four planes, or one row."""
    cdef Py_ssize_t rows = schedule.packing.rows, taps = comb.tap_count
    cdef Py_ssize_t shared = count_shared_taps(comb, rows * lines.row[SOURCE])
    cdef Py_ssize_t by_rows = groups_of(ABREAST * rows, lines.rows) * lines.planes * (4 * taps - shared)
    cdef Py_ssize_t by_planes = groups_of(rows, lines.rows) * groups_of(ABREAST, lines.planes) * 4 * taps
    cdef bint short = comb.columns * comb.channels * size * min(taps, 2) < LONG_ROW
    schedule.planes, schedule.rows, schedule.apart, schedule.taps = 1, rows, Apart(0, 0), outer_taps(comb, 0)
    if short and lines.rows >= ABREAST * rows and (by_rows < by_planes or lines.planes < ABREAST):
        schedule.rows, schedule.apart = ABREAST * rows, Apart(rows * lines.row[SOURCE], rows * lines.row[TARGET])
        schedule.taps = outer_taps(comb, shared)
    elif short and lines.planes >= ABREAST:
        schedule.planes, schedule.apart = ABREAST, Apart(lines.plane[SOURCE], lines.plane[TARGET])
    # The hardware's prefetchers cannot follow so many lines, so the loop asks for the same strip some steps later.
    cdef Py_ssize_t step = ABREAST * schedule.apart.source if short else lines.row[SOURCE] * (taps > 1)
    schedule.ahead = whole_steps(step, FAR_LEAD)


cdef inline int cache_lines_of(Op op, Type type, bint wide) noexcept nogil:
    """Give what a strip loads for one tap. It is `wide` if it has two vectors."""
    return 1 + (wide and not is_widened(op, type))


cdef void plan_cursor(Op op, Type type, const Lines* lines, const Comb* comb, Schedule* schedule) noexcept nogil:
    """Pace it to cover the planes or rows of the call, if it reads most of them. The next call usually follows."""
    cdef Py_ssize_t row = comb.columns * comb.channels * size_of(type), covered = row, steps = 0
    cdef Py_ssize_t lead = (schedule.rows - 1) * lines.row[SOURCE] + comb.taps[comb.tap_count - 1]
    cdef const Strip* strip = schedule.strips
    while strip != schedule.end_of_strips:
        steps += strip.count * cache_lines_of(op, type, strip.masks[1] != 0)
        strip += 1
    steps *= groups_of(schedule.planes, lines.planes) * groups_of(schedule.rows, lines.rows)
    if lines.planes * lines.rows > 1:
        covered = lines.planes * lines.plane[SOURCE] if lines.planes > 1 else lines.rows * lines.row[SOURCE]
    if schedule.planes > 1:
        lead = schedule.planes * lines.plane[SOURCE]
    elif lead:
        lead += row
    cdef Py_ssize_t pace = groups_of(steps * (schedule.taps.end_of_own - schedule.taps.first), covered)
    schedule.cursor, schedule.pace = lines.data[SOURCE] + lead + CURSOR_LEAD, pace if 0 < pace <= MOST_PACE else 0


cdef void plan_comb(Op op, Type type, const Lines* lines, const Comb* comb, Schedule* schedule) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef int size = size_of(type)
    schedule.weighing, schedule.packing = comb.weighing, choose_packing(lane, size, lines, comb)
    schedule.second = lanes_in(lane) * size
    if schedule.packing.rows > 1:
        schedule.second = schedule.packing.first_rows * lines.row[SOURCE]
    choose_lines(size, lines, comb, schedule)
    if size_of(lane) == 1:
        plan_strips(U8, size, comb, schedule)
    elif size_of(lane) == 2:
        plan_strips(U16, size, comb, schedule)
    elif lane == I32:
        plan_strips(I32, size, comb, schedule)
    else:
        plan_strips(F32, size, comb, schedule)
    schedule.pace = 0
    if comb.near and comb.tap_count > 1:
        plan_cursor(op, type, lines, comb, schedule)
