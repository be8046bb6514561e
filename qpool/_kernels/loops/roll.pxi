# Small overlapping square windows in one pass. A strip a few vectors wide moves down the rows; each input row is
# reduced along its length once, and the partial results of the windows that hold it stay in registers.
#
# Lanes that fall outside the row are loaded and then masked, so up to a vector may be read on either side of it.
# Requires the middle column of every window to be real.

cdef enum:
    MOST_ROLL = 5


cdef enum Edges:
    # The ends of the row that a strip's windows may pass.
    NEITHER, LEFT, RIGHT, BOTH


cdef struct Band:
    Py_ssize_t plane, plane_end, first, end  # Some planes, and some rows of results in each.
    Py_ssize_t ahead  # The offset of input that is needed soon.


cdef struct Strip:
    # Constants of one copy of the loop ...
    int kernel, stride, width
    Edges edges
    # ... and what holds for one strip.
    Py_ssize_t pixel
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


cdef inline vec reduce_row(Op op, Type type, const Strip* strip, int j, const char* source) noexcept nogil:
    """Reduce the taps of vector j in one row."""
    cdef Type lane = lane_of(op, type)
    cdef vec value, total = identity(op, lane)
    cdef int tap
    for tap in range(strip.kernel):
        if is_masked(strip, tap):
            value = load_masked(op, type, source + strip.taps[tap][j], strip.masks[tap][j])
        else:
            value = load_lanes(op, type, source + tap * strip.pixel + j * lanes_in(lane) * size_of(type))
        total = combine(op, lane, total, value) if tap else value
    return total


cdef inline vec roll_on(Op op, Type lane, int kernel, vec* held, vec row) noexcept nogil:
    """Give the window that `row` completes. Afterwards held[i] covers the last i + 1 rows."""
    cdef vec window = combine(op, lane, held[kernel - 2], row)
    cdef int i
    for i in range(kernel - 2, 0, -1):
        held[i] = combine(op, lane, held[i - 1], row)
    held[0] = row
    return window


cdef inline vec weight_of(const Strip* strip, const Roll* roll, int j, Py_ssize_t rows) noexcept nogil:
    if not roll.counted or not strip.edges and rows == strip.kernel:
        return splat_f32(roll.scale)
    if strip.edges:
        return reciprocal_f32(multiply(F32, strip.columns[j], splat_f32(rows)))
    return splat_f32(<float>1 / <float>(rows * strip.kernel))


cdef inline void store_windows(
    Op op, Type lane, int stride, bint root, vec weight, const vec* windows, char* target
) noexcept nogil:
    cdef vec value = windows[0] if stride == 1 else halve(op, lane, False, windows[0], windows[1])
    if op >= SUM and lane == F32:
        value = multiply(F32, value, weight)
        if op == SQUARES and root:
            value = root_f32(value)
    store(target, value)


cdef inline void roll_strip(
    Op op, Type type, const Strip* strip, const Roll* roll, const Lines* lines, const char* source, char* target,
    const Band* band,
) noexcept nogil:
    """Write a band's rows of one strip of one plane."""
    cdef Type lane = lane_of(op, type)
    cdef int kernel = strip.kernel, stride = strip.stride, i, j, out
    cdef Py_ssize_t pitch = lines.row[SOURCE], target_pitch = lines.row[TARGET]
    cdef Py_ssize_t at = band.first * stride - roll.top, stop = (band.end - 1) * stride - roll.top + kernel
    cdef Py_ssize_t completing = at + kernel - 1, inner_stop = min(stop, roll.rows) - stride + 1
    cdef vec held[4][MOST_ROLL - 1]
    cdef vec windows[4]
    cdef vec weights[4]
    cdef vec row
    for j in range(strip.width):
        for i in range(kernel - 1):
            held[j][i] = identity(op, lane)
    target += band.first * target_pitch
    if at >= 0 and completing < roll.rows:  # The usual start, with no padding in the first window.
        for i in range(kernel - stride):
            for j in range(strip.width):
                roll_on(op, lane, kernel, held[j], reduce_row(op, type, strip, j, source + (at + i) * pitch))
        at += kernel - stride
    at = max(at, 0)
    while at < stop:
        if at + stride - 1 == completing and completing >= kernel - 1 and at < inner_stop:
            for out in range(strip.width // stride):
                weights[out] = weight_of(strip, roll, out, kernel)
            while at < inner_stop:
                for i in range(2 * (stride - 1)):  # Measured: at stride 1 there is enough work to hide the wait.
                    prefetch_block(source + (at + i) * pitch + band.ahead, strip.width * lanes_in(lane) * size_of(type))
                for j in range(strip.width):
                    row = reduce_row(op, type, strip, j, source + at * pitch)
                    windows[j] = roll_on(op, lane, kernel, held[j], row)
                    if stride == 1:
                        row = weights[j if strip.edges else 0]
                        store_windows(op, lane, 1, roll.root, row, &windows[j], target + j * VECTOR_BYTES)
                    else:
                        row = reduce_row(op, type, strip, j, source + (at + 1) * pitch)
                        windows[j] = roll_on(op, lane, kernel, held[j], row)
                for out in range(strip.width // 2 * (stride - 1)):
                    store_windows(op, lane, 2, roll.root, weights[0], &windows[2 * out], target + out * VECTOR_BYTES)
                target += target_pitch
                at += stride
            completing = at + stride - 1
            continue
        for j in range(strip.width):
            row = reduce_row(op, type, strip, j, source + at * pitch) if at < roll.rows else identity(op, lane)
            windows[j] = roll_on(op, lane, kernel, held[j], row)
        if at == completing:
            for out in range(strip.width // stride):
                row = weight_of(strip, roll, out, min(at + 1, roll.rows) - max(at + 1 - kernel, 0))
                store_windows(op, lane, stride, roll.root, row, &windows[out * stride], target + out * VECTOR_BYTES)
            target += target_pitch
            completing += stride
        at += 1


cdef inline Py_ssize_t roll_strips(
    Op op, Type type, int kernel, int stride, int width, Edges edges, const Roll* roll, const Lines* lines,
    Py_ssize_t column, const Band* band,
) noexcept nogil:
    """Write one strip of a band, and give its width in elements."""
    cdef Strip strip
    cdef Py_ssize_t each
    strip.kernel, strip.stride, strip.width, strip.edges = kernel, stride, width, edges
    strip.pixel = roll.channels * size_of(type)
    if edges:
        mask_strip(op, type, &strip, roll, column * stride)
    for each in range(band.plane, band.plane_end):
        roll_strip(
            op, type, &strip, roll, lines, line_at(lines, SOURCE, each, 0) + column * stride * size_of(type),
            line_at(lines, TARGET, each, 0) + column * size_of(lane_of(op, type)), band,
        )
    return width // stride * lanes_in(lane_of(op, type))


cdef inline void roll_lines(
    Op op, Type type, int kernel, int stride, const Lines* given_lines, const Roll* given
) noexcept nogil:
    cdef Lines lines = given_lines[0]
    cdef Roll roll = given[0]
    cdef int width = 4 if kernel == 3 else 2
    cdef Py_ssize_t lanes = lanes_in(lane_of(op, type)), length = max(lines.length, lanes)
    cdef Py_ssize_t height = roll.band, group = max(height // lines.rows, 1)
    cdef Py_ssize_t column, start, inside, room
    cdef Band band = Band(0, 0, 0, 0, height * stride * lines.row[SOURCE])
    if height >= lines.rows:
        band.ahead = group * lines.plane[SOURCE]
    if length * size_of(type) > PREFETCH_BYTES:  # The hardware follows rows as long as this.
        band.ahead = 8 * VECTOR_BYTES
    while band.plane_end < lines.planes:
        band = Band(band.plane_end, min(band.plane_end + group, lines.planes), 0, 0, band.ahead)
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
                    for _ in range(min(inside, room) // width):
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
