# Small overlapping square windows in one pass. A strip a few vectors wide moves down the rows; each input row is reduced
# along its length once, and the partial results of the windows that hold it stay in registers.
#
# Lanes that fall outside the row are loaded and then masked, so up to a vector may be read on either side of it.
# Requires the middle column of every window to be real.

cdef enum:
    MOST_ROLL = 5
    BAND_BYTES = 8192  # Measured: strips should cross about this much input, so that the next finds it in the cache.


cdef enum Edges:
    # The ends of the row that a strip's windows may pass.
    NEITHER, LEFT, RIGHT, BOTH


cdef struct Band:
    Py_ssize_t plane, plane_end, first, end  # Some planes, and some rows of results in each.


cdef struct Strip:
    # Constants of one copy of the loop ...
    int kernel, stride, width
    Edges edges
    # ... and what holds for one strip.
    Py_ssize_t taps[MOST_ROLL][2]
    vec masks[MOST_ROLL][2]
    vec columns[2]  # The real columns in each lane's window, as floats.


cdef inline bint is_masked(const Strip* strip, int tap) noexcept nogil:
    return strip.edges & LEFT and tap < strip.kernel // 2 or strip.edges & RIGHT and tap > strip.kernel // 2


cdef inline void mask_strip(Op op, Type type, Strip* strip, const Roll* roll, Py_ssize_t start) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t lanes = lanes_in(lane), at, low, high
    cdef vec inside
    cdef int tap, j
    for j in range(strip.width):
        strip.columns[j] = splat_i32(0)
        for tap in range(strip.kernel):
            if not is_masked(strip, tap):
                strip.columns[j] = add(F32, strip.columns[j], splat_f32(1))
                continue
            at = start + j * lanes + tap * roll.channels
            low, high = min(max(roll.first - at, 0), lanes), min(max(roll.end - at, 0), lanes)
            inside = exclusive_or(leading_bytes(low * size_of(lane)), leading_bytes(high * size_of(lane)))
            strip.taps[tap][j] = ((at if low < high else roll.first) - start) * size_of(type)
            strip.masks[tap][j] = make_mask(op, lane, inside)
            strip.columns[j] = add(F32, strip.columns[j], both(inside, splat_f32(1)))
    if strip.stride == 2:
        strip.columns[0] = halve(SUM, F32, False, strip.columns[0], strip.columns[1])


cdef inline void roll_row(
    Op op, Type type, const Strip* strip, Py_ssize_t pixel, const char* source, vec* row
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef vec value
    cdef int tap, j
    for j in range(strip.width):
        for tap in range(strip.kernel):
            if is_masked(strip, tap):
                value = load_masked(op, type, source + strip.taps[tap][j], strip.masks[tap][j])
            else:
                value = load_lanes(op, type, source + tap * pixel + j * lanes_in(lane) * size_of(type))
            row[j] = combine(op, lane, row[j], value) if tap else value


cdef inline void roll_on(Op op, Type lane, const Strip* strip, vec* held, const vec* row, vec* result) noexcept nogil:
    """Complete a window with `row`. Then held[4 * i + j] covers the last i + 1 rows."""
    cdef int i, j
    for j in range(strip.width):
        result[j] = combine(op, lane, held[4 * (strip.kernel - 2) + j], row[j])
        for i in range(strip.kernel - 2, 0, -1):
            held[4 * i + j] = combine(op, lane, held[4 * (i - 1) + j], row[j])
        held[j] = row[j]


cdef inline void weigh_strip(const Strip* strip, const Roll* roll, Py_ssize_t rows, vec* weights) noexcept nogil:
    cdef int j
    for j in range(strip.width):
        if not roll.counted:
            weights[j] = splat_f32(roll.scale)
        elif strip.edges:
            weights[j] = reciprocal_f32(multiply(F32, strip.columns[j], splat_f32(rows)))
        else:
            weights[j] = splat_f32(<float>1 / <float>(rows * strip.kernel))


cdef inline void store_strip(
    Op op, Type lane, const Strip* strip, bint root, const vec* weights, const vec* result, char* target
) noexcept nogil:
    cdef vec value
    cdef int j
    for j in range(strip.width // strip.stride):
        value = result[j] if strip.stride == 1 else halve(op, lane, False, result[2 * j], result[2 * j + 1])
        if op >= SUM and lane == F32:
            value = multiply(F32, value, weights[j])
            if op == SQUARES and root:
                value = root_f32(value)
        store(target + j * VECTOR_BYTES, value)


cdef inline void roll_strip(
    Op op, Type type, const Strip* strip, const Roll* roll, const Lines* lines, const char* source, char* target,
    Py_ssize_t first, Py_ssize_t end,
) noexcept nogil:
    """Write the rows from `first` to `end` of one strip of one plane."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t pitch = lines.row[SOURCE], target_pitch = lines.row[TARGET], pixel = roll.channels * size_of(type)
    cdef Py_ssize_t at = first * strip.stride - roll.top, stop = (end - 1) * strip.stride - roll.top + strip.kernel
    cdef Py_ssize_t completing = at + strip.kernel - 1, inner_stop = min(stop, roll.rows) - strip.stride + 1
    cdef vec held[4 * MOST_ROLL]
    cdef vec row[4]
    cdef vec result[4]
    cdef vec weights[4]
    cdef int i, j
    for i in range(strip.kernel - 1):
        for j in range(strip.width):
            held[4 * i + j] = identity(op, lane)
    target += first * target_pitch
    at = max(at, 0)
    while at < stop:
        if at + strip.stride - 1 == completing and completing >= strip.kernel - 1 and at < inner_stop:
            if op >= SUM and lane == F32:
                weigh_strip(strip, roll, strip.kernel, weights)
            while at < inner_stop:
                for i in range(strip.stride):
                    roll_row(op, type, strip, pixel, source + (at + i) * pitch, row)
                    roll_on(op, lane, strip, held, row, result)
                store_strip(op, lane, strip, roll.root, weights, result, target)
                target += target_pitch
                at += strip.stride
            completing = at + strip.stride - 1
            continue
        if at < roll.rows:
            roll_row(op, type, strip, pixel, source + at * pitch, row)
        else:
            for j in range(strip.width):
                row[j] = identity(op, lane)
        roll_on(op, lane, strip, held, row, result)
        if at == completing:
            if op >= SUM and lane == F32:
                weigh_strip(strip, roll, min(at + 1, roll.rows) - max(at + 1 - strip.kernel, 0), weights)
            store_strip(op, lane, strip, roll.root, weights, result, target)
            target += target_pitch
            completing += strip.stride
        at += 1


cdef inline Py_ssize_t roll_strips(
    Op op, Type type, int kernel, int stride, int width, Edges edges, const Roll* roll, const Lines* lines,
    Py_ssize_t column, const Band* band,
) noexcept nogil:
    """Write one strip of a band, and give its width in elements."""
    cdef Strip strip
    cdef Py_ssize_t each
    strip.kernel, strip.stride, strip.width, strip.edges = kernel, stride, width, edges
    if edges:
        mask_strip(op, type, &strip, roll, column * stride)
    for each in range(band.plane, band.plane_end):
        roll_strip(
            op, type, &strip, roll, lines, line_at(lines, SOURCE, each, 0) + column * stride * size_of(type),
            line_at(lines, TARGET, each, 0) + column * size_of(lane_of(op, type)), band.first, band.end,
        )
    return width // stride * lanes_in(lane_of(op, type))


cdef inline void roll_lines(
    Op op, Type type, int kernel, int stride, const Lines* given_lines, const Roll* given
) noexcept nogil:
    cdef Lines lines = given_lines[0]
    cdef Roll roll = given[0]
    cdef int width = 4 if kernel == 3 else 2
    cdef Py_ssize_t lanes = lanes_in(lane_of(op, type)), length = max(lines.length, lanes)
    cdef Py_ssize_t row_bytes = length * stride * stride * size_of(type)
    cdef Py_ssize_t height = max(BAND_BYTES // row_bytes, 2 * kernel - 2), group = max(height // lines.rows, 1)
    cdef Py_ssize_t column, start, inside, room
    cdef Band band = Band(0, 0, 0, 0)
    while band.plane_end < lines.planes:
        band = Band(band.plane_end, min(band.plane_end + group, lines.planes), 0, 0)
        while band.end < lines.rows:
            band.first = band.end
            band.end = band.first + height if band.first + height + height // 2 < lines.rows else lines.rows
            column = 0
            while column < length:
                column = min(column, length - lanes)
                start = column * stride
                # The vectors of input after `start` whose windows end inside the row.
                inside = (roll.end + stride - 1 - (kernel - 1) * roll.channels - start) // lanes
                room = (length - column) // lanes * stride
                if start >= roll.first and min(inside, room) >= width:
                    column += roll_strips(op, type, kernel, stride, width, NEITHER, &roll, &lines, column, &band)
                elif min(inside, room) >= 2:
                    column += roll_strips(op, type, kernel, stride, 2, LEFT, &roll, &lines, column, &band)
                elif stride == 1 and start >= roll.first and room >= 2:
                    column += roll_strips(op, type, kernel, stride, 2, RIGHT, &roll, &lines, column, &band)
                else:
                    column += roll_strips(op, type, kernel, stride, stride, BOTH, &roll, &lines, column, &band)


cdef inline void roll_by_shape(Op op, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    if roll.stride == 2:
        roll_lines(op, type, 3, 2, lines, roll)
    elif roll.kernel == 3:
        roll_lines(op, type, 3, 1, lines, roll)
    else:
        roll_lines(op, type, 5, 1, lines, roll)
