# Small square windows at a stride of one, for pixels of at least a vector. Two rows of results are made at once, a
# pixel at a time. Each column of a window is reduced once, and waits in a ring for the other windows that hold it.

cdef enum:
    RING_BYTES = 16384


cdef enum Emit:
    # What a pass over a pixel writes, besides the ring. The kinds of codes are in the order of `Ties`.
    NOTHING, LANES, CODES, CODES_BY_PARITY, CODES_BY_SIGN


cdef struct Pixel:
    const char* rows[LONGEST_ROLL + 1]
    Py_ssize_t steps[LONGEST_ROLL + 1]
    char* ring[LONGEST_ROLL - 1]  # The earlier columns, from the oldest.
    char* targets[2]
    Py_ssize_t target_step
    Py_ssize_t last               # The first channel of the last vector.
    bint root
    vec weights[2]
    Division divisions[2]


cdef inline int parts_of(Op op, Type type) noexcept nogil:
    """Bytes are summed as two vectors, of the even ones and of the odd ones, since widening them takes a shuffle."""
    return 2 if op == SUM and type <= I8 else 1


cdef inline vec part_of(Op op, Type type, int part, vec v) noexcept nogil:
    if parts_of(op, type) == 1:
        return v
    if type == U8 and not part:
        return both(v, splat(U16, 0xff))
    return shift_right(U16, type == I8, v if part else shift_left(U16, v, 8), 8)


cdef inline Method method_for(int kernel) noexcept nogil:
    return MULTIPLY if kernel == 3 else MULTIPLY_AND_SHIFT


cdef inline vec divide_parts(Type type, int kernel, Emit emit, const vec* sums, const Division* by) noexcept nogil:
    cdef Ties ties = <Ties>(<int>emit - <int>CODES)
    cdef vec odd = shift_left(U16, divide_vector(I16, ties, method_for(kernel), sums[1], by), 8)
    cdef vec codes = exclusive_or(divide_vector(I16, ties, method_for(kernel), sums[0], by), odd)
    return exclusive_or(codes, splat(U16, 0x8080 if type == I8 else 0))


cdef inline void roll_pixel(Op op, Type type, int kernel, Emit emit, const Pixel* pixel) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef int parts = parts_of(op, type), part, row, i
    cdef Py_ssize_t channel = 0, slot = 0
    cdef vec inputs[LONGEST_ROLL + 1]
    cdef vec totals[2][2]
    cdef vec shared, column
    cdef const char* source
    while channel >= 0:
        for i in range(kernel + 1):
            source = pixel.rows[i] + channel * size_of(type)
            inputs[i] = load_lanes(op, type, source) if parts == 1 else load_once(source)
        for part in range(parts):
            shared = part_of(op, type, part, inputs[1])
            for i in range(2, kernel):
                shared = combine(op, lane, shared, part_of(op, type, part, inputs[i]))
            for row in range(2):
                column = totals[row][part] = combine(op, lane, shared, part_of(op, type, part, inputs[row * kernel]))
                for i in range(kernel - 1 if emit else 0):
                    totals[row][part] = combine(op, lane, totals[row][part], load(pixel.ring[i] + slot))
                store(pixel.ring[0] + slot, column)
                slot += VECTOR_BYTES
        for i in range(2 if emit else 0):
            row = 1 - i  # An odd last row is given as both targets.
            if emit >= CODES:
                column = divide_parts(type, kernel, emit, totals[row], &pixel.divisions[row])
                store_in_stream(pixel.targets[row] + channel, column)
            elif parts == 2:
                for part in range(2):
                    column = interleave(part, 2, totals[row][0], totals[row][1])
                    store_in_stream(pixel.targets[row] + 2 * channel + part * VECTOR_BYTES, column)
            else:
                column = weighed(op, lane, totals[row][0], pixel.weights[row], pixel.root)
                store_in_stream(pixel.targets[row] + channel * size_of(lane), column)
        channel = next_block(channel, parts * lanes_in(lane), pixel.last)


cdef inline void roll_pixels(Op op, Type type, int kernel, Emit emit, Pixel* pixel, Py_ssize_t count) noexcept nogil:
    cdef char* oldest
    cdef int i
    for _ in range(count):
        roll_pixel(op, type, kernel, emit, pixel)
        for i in range(kernel + 1):
            pixel.rows[i] += pixel.steps[i]
        for i in range(2 if emit else 0):
            pixel.targets[i] += pixel.target_step
        oldest = pixel.ring[0]
        for i in range(kernel - 2):
            pixel.ring[i] = pixel.ring[i + 1]
        pixel.ring[kernel - 2] = oldest


cdef inline Emit choose_divisors(
    Op op, Type type, int kernel, Pixel* pixel, const Roll* roll, const Division* divisions, Py_ssize_t row,
    Py_ssize_t column,
) noexcept nogil:
    """Prepare for the windows that start at a column of the input, in two successive rows."""
    cdef Py_ssize_t count = kernel * kernel
    cdef bint divides = parts_of(op, type) == 2 and roll.division != NULL
    cdef int i
    for i in range(2):
        if roll.counted:
            count = max(real_taps(row + i, kernel, roll.rows), 1) * real_taps(column, kernel, roll.columns)
        pixel.weights[i] = splat_f32(<float>1 / <float>count if roll.counted else roll.scale)
        if divides:
            pixel.divisions[i] = divisions[count]
    return <Emit>(<int>CODES + <int>max(pixel.divisions[0].ties, pixel.divisions[1].ties)) if divides else LANES


cdef inline void roll_rows(
    Op op, Type type, int kernel, const Lines* lines, const Roll* roll, const char* source, char* target,
    Py_ssize_t row, Py_ssize_t channels, char* ring, const Division* divisions,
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
            roll_pixels(op, type, kernel, NOTHING, &pixel, 1)
        else:
            emit = choose_divisors(op, type, kernel, &pixel, roll, divisions, top, column - kernel + 1)
            if parts_of(op, type) == 1 or emit == LANES:
                roll_pixels(op, type, kernel, LANES, &pixel, count)
            elif emit == CODES:
                roll_pixels(op, type, kernel, CODES, &pixel, count)
            elif emit == CODES_BY_PARITY or type == U8:
                roll_pixels(op, type, kernel, CODES_BY_PARITY, &pixel, count)
            else:
                roll_pixels(op, type, kernel, CODES_BY_SIGN, &pixel, count)
        column += count


cdef inline void roll_lines(Op op, Type type, int kernel, const Lines* given_lines, const Roll* roll) noexcept nogil:
    cdef Lines lines = given_lines[0]
    cdef char space[RING_BYTES + VECTOR_BYTES]
    cdef char* ring = space + (-<size_t>space & (VECTOR_BYTES - 1))
    cdef Py_ssize_t lane_size = size_of(lane_of(op, type)), plane, row, channel
    cdef Py_ssize_t target_size = lane_size if roll.division == NULL else 1
    cdef Py_ssize_t most = RING_BYTES // (2 * (kernel - 1) * lane_size), shares = (roll.channels - 1) // most + 1
    cdef Py_ssize_t channels = min(((roll.channels - 1) // shares | 63) + 1, roll.channels)
    cdef Division divisions[LONGEST_ROLL * LONGEST_ROLL + 1]  # For each count of real taps.
    cdef int count
    if parts_of(op, type) == 2 and roll.division != NULL:
        for count in range(1 if roll.counted else kernel * kernel, kernel * kernel + 1):
            plan_division(&divisions[count], 16, method_for(kernel), type, roll.division, count)
    for plane in range(lines.planes):
        for row in range(0, lines.rows, 2):
            channel = 0
            while channel >= 0:
                roll_rows(
                    op, type, kernel, &lines, roll, line_at(&lines, SOURCE, plane, 0) + channel * size_of(type),
                    line_at(&lines, TARGET, plane, row) + channel * target_size, row, channels, ring, divisions,
                )
                channel = next_block(channel, channels, roll.channels - channels)


cdef inline void roll_by_shape(Op op, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    if roll.kernel == 3:
        roll_lines(op, type, 3, lines, roll)
    else:
        roll_lines(op, type, 5, lines, roll)
