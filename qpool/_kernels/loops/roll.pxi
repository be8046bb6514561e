# Small square windows at a stride of one, for pixels of at least a vector. Two rows of results are made at once, a
# pixel at a time. Each column of a window is reduced once, and waits in a ring for the other windows that hold it.

cdef enum:
    RING_BYTES = 16384


cdef enum Emit:
    # What a pass over a pixel writes, besides the ring.
    NOTHING, LANES, PLAIN_CODES, ANY_CODES


cdef struct Pixel:
    const char* rows[LONGEST_ROLL + 1]
    Py_ssize_t steps[LONGEST_ROLL + 1]
    char* ring[LONGEST_ROLL - 1]  # The earlier columns, from the oldest.
    char* targets[2]
    Py_ssize_t target_step
    Py_ssize_t last               # The first channel of the last vector.
    bint root


cdef struct Divisors:
    # For the two rows of results.
    Py_ssize_t counts[2]
    vec weights[2]
    Division divisions[2]


cdef inline int parts_of(Op op, Type type) noexcept nogil:
    """Bytes are summed as two vectors, of the even ones and of the odd ones, since widening them takes a shuffle."""
    return 2 if op == SUM and type <= I8 else 1


cdef inline vec load_part(Op op, Type type, int part, const char* source) noexcept nogil:
    if parts_of(op, type) == 1:
        return load_lanes(op, type, source)
    if type == U8 and not part:
        return both(load(source), splat(U16, 0xff))
    return shift_right(U16, type == I8, load(source) if part else shift_left(U16, load(source), 8), 8)


cdef inline Method plain_method(int kernel) noexcept nogil:
    return MULTIPLY if kernel == 3 else MULTIPLY_AND_SHIFT


cdef inline vec divide_parts(Type type, int kernel, bint plain, const vec* sums, const Division* by) noexcept nogil:
    """Give one vector of codes. A `plain` division has no ties and no clamp, as for most whole windows."""
    cdef Ties ties = SAME_BIAS if plain else by.ties
    cdef Method method = plain_method(kernel) if plain else by.method
    cdef vec odd = divide_vector(I16, ties, method, sums[1], by)
    cdef vec codes = exclusive_or(divide_vector(I16, ties, method, sums[0], by), shift_left(U16, odd, 8))
    return exclusive_or(codes, splat(U16, 0x8080 if type == I8 else 0)) if plain else limit_codes(U8, codes, by)


cdef inline void roll_pixel(
    Op op, Type type, int kernel, Emit emit, const Pixel* pixel, const Divisors* divisors
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef int parts = parts_of(op, type), part, row, i
    cdef Py_ssize_t channel = 0, slot = 0, at
    cdef vec totals[2][2]
    cdef vec shared, column
    cdef char* target
    while channel >= 0:
        at = channel * size_of(type)
        for part in range(parts):
            shared = load_part(op, type, part, pixel.rows[1] + at)
            for i in range(2, kernel):
                shared = combine(op, lane, shared, load_part(op, type, part, pixel.rows[i] + at))
            for row in range(2):
                column = combine(op, lane, shared, load_part(op, type, part, pixel.rows[row * kernel] + at))
                totals[row][part] = column
                for i in range(kernel - 1 if emit else 0):
                    totals[row][part] = combine(op, lane, totals[row][part], load(pixel.ring[i] + slot))
                store(pixel.ring[0] + slot, column)
                slot += VECTOR_BYTES
        for i in range(2 if emit else 0):
            row = 1 - i  # An odd last row is given as both targets.
            target = pixel.targets[row]
            if emit >= PLAIN_CODES:
                column = divide_parts(type, kernel, emit == PLAIN_CODES, totals[row], &divisors.divisions[row])
                store(target + channel, column)
            elif parts == 2:
                for part in range(2):
                    column = interleave(part, 2, totals[row][0], totals[row][1])
                    store(target + 2 * channel + part * VECTOR_BYTES, column)
            else:
                column = weighed(op, lane, totals[row][0], divisors.weights[row], pixel.root)
                store(target + channel * size_of(lane), column)
        channel = next_block(channel, parts * lanes_in(lane), pixel.last)


cdef Emit find_divisors(
    Divisors* divisors, Type type, const Roll* roll, Py_ssize_t row, Py_ssize_t column
) noexcept nogil:
    """Prepare for the windows that start at a column of the input, in two successive rows."""
    cdef Emit emit = LANES if roll.division == NULL else PLAIN_CODES
    cdef Division* division
    cdef Numbers numbers
    cdef Py_ssize_t count = roll.kernel * roll.kernel
    cdef int i
    for i in range(2):
        if roll.counted:
            count = max(real_taps(row + i, roll.kernel, roll.rows), 1) * real_taps(column, roll.kernel, roll.columns)
        divisors.weights[i] = splat_f32(<float>1 / <float>count if roll.counted else roll.scale)
        if emit != LANES:
            division = &divisors.divisions[i]
            if count != divisors.counts[i]:
                numbers = roll.division[0]
                numbers.count = divisors.counts[i] = count
                plan_division(division, 16, type, &numbers)
            if division.ties != SAME_BIAS or division.method != plain_method(roll.kernel):
                emit = ANY_CODES
            if division.high - division.low < 255:
                emit = ANY_CODES
    return emit


cdef inline void roll_pixels(
    Op op, Type type, int kernel, Emit emit, Pixel* pixel, Divisors divisors, Py_ssize_t count
) noexcept nogil:
    cdef char* oldest
    cdef int i
    for _ in range(count):
        roll_pixel(op, type, kernel, emit, pixel, &divisors)
        for i in range(kernel + 1):
            pixel.rows[i] += pixel.steps[i]
        for i in range(2 if emit else 0):
            pixel.targets[i] += pixel.target_step
        oldest = pixel.ring[0]
        for i in range(kernel - 2):
            pixel.ring[i] = pixel.ring[i + 1]
        pixel.ring[kernel - 2] = oldest


cdef inline void roll_rows(
    Op op, Type type, int kernel, const Lines* lines, const Roll* roll, const char* source, char* target,
    Py_ssize_t row, Py_ssize_t channels, char* ring, Divisors* divisors,
) noexcept nogil:
    """Write some channels of a row of results, and of the next if there is one."""
    cdef Py_ssize_t column = -roll.left, end = column + lines.length + kernel - 1, top = row - roll.top, count, rows
    cdef Emit emit
    cdef Pixel pixel
    cdef const char* start
    cdef int i
    pixel.last, pixel.root = channels - parts_of(op, type) * lanes_in(lane_of(op, type)), roll.root
    pixel.targets[0], pixel.targets[1] = target, target + lines.row[TARGET] * (row + 1 < lines.rows)
    pixel.target_step = lines.step[TARGET]
    for i in range(kernel - 1):
        pixel.ring[i] = ring + i * (RING_BYTES // (kernel - 1))
    for i in range(kernel + 1):
        pixel.steps[i] = lines.step[SOURCE] if op < SUM or is_real(top + i, roll.rows) else 0
    while column < end:  # Each column that completes no whole window, or all the others.
        count = min(end, roll.columns) - column if kernel - 1 <= column < roll.columns else 1
        start = source + min(max(column, 0), roll.columns - 1) * lines.step[SOURCE]
        rows = roll.rows if op < SUM or is_real(column, roll.columns) else 0
        for i in range(kernel + 1):
            pixel.rows[i] = row_or_padding(op, start, lines.row[SOURCE], top + i, rows)
        if column + roll.left < kernel - 1:
            roll_pixels(op, type, kernel, NOTHING, &pixel, divisors[0], 1)
        else:
            emit = find_divisors(divisors, type, roll, top, column - kernel + 1) if op >= SUM else LANES
            if parts_of(op, type) == 1 or emit == LANES:
                roll_pixels(op, type, kernel, LANES, &pixel, divisors[0], count)
            elif emit == PLAIN_CODES:
                roll_pixels(op, type, kernel, PLAIN_CODES, &pixel, divisors[0], count)
            else:
                roll_pixels(op, type, kernel, ANY_CODES, &pixel, divisors[0], count)
        column += count


cdef inline void roll_lines(Op op, Type type, int kernel, const Lines* given_lines, const Roll* roll) noexcept nogil:
    cdef Lines lines = given_lines[0]
    cdef char space[RING_BYTES + VECTOR_BYTES]
    cdef char* ring = space + (-<size_t>space & (VECTOR_BYTES - 1))
    cdef Py_ssize_t lane_size = size_of(lane_of(op, type)), plane, row, channel
    cdef Py_ssize_t target_size = lane_size if roll.division == NULL else 1
    cdef Py_ssize_t most = RING_BYTES // (2 * (kernel - 1) * lane_size), shares = (roll.channels - 1) // most + 1
    cdef Py_ssize_t channels = min(((roll.channels - 1) // shares | 63) + 1, roll.channels)
    cdef Divisors divisors
    memset(&divisors, 0, sizeof(Divisors))
    for plane in range(lines.planes):
        for row in range(0, lines.rows, 2):
            channel = 0
            while channel >= 0:
                roll_rows(
                    op, type, kernel, &lines, roll, line_at(&lines, SOURCE, plane, 0) + channel * size_of(type),
                    line_at(&lines, TARGET, plane, row) + channel * target_size, row, channels, ring, &divisors,
                )
                channel = next_block(channel, channels, roll.channels - channels)


cdef inline void roll_by_shape(Op op, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    if roll.kernel == 3:
        roll_lines(op, type, 3, lines, roll)
    else:
        roll_lines(op, type, 5, lines, roll)
