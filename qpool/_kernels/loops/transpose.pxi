# Copies between planes and channels. Each 16 bytes of a few vectors hold a square of elements, which is turned over in
# the registers. The last square along either side overlaps the one before, so nothing outside the lines is touched.

cdef inline void turn_squares(int size, vec* square) noexcept nogil:
    cdef vec earlier[16]
    cdef int side = 16 // size, level, j
    for level in range(4):
        if 1 << level < side:
            for j in range(side):
                earlier[j] = square[j]
            for j in range(side):
                square[j] = interleave_within(j % 2, size, earlier[j // 2], earlier[(side + j) // 2])


cdef inline void transpose_block(
    int size, bint gathers, char* planes, Py_ssize_t plane, char* pixels, Py_ssize_t pixel
) noexcept nogil:
    cdef vec square[16]
    cdef int side = 16 // size, j
    for j in range(side):
        square[j] = load_pieces(opaque(planes + j * plane), side * plane) if gathers else load(pixels + j * pixel)
    turn_squares(size, square)
    for j in range(side):
        if gathers:
            store(pixels + j * pixel, square[j])
        else:
            store_pieces(<char*>opaque(planes + j * plane), side * plane, square[j])


cdef inline void transpose_lines(int size, bint gathers, const Lines* given, bint streamed) noexcept nogil:
    """Gather lines from elements far apart, or scatter them. Requires `is_transposition`.

    Prefetchers cannot follow many planes in one page. So if `streamed`, as many planes as these are prefetched from
    beyond them, in order and a little with each block.
    """
    cdef Lines lines = given[0]
    cdef int planar = SOURCE if gathers else TARGET, packed = TARGET if gathers else SOURCE
    cdef Py_ssize_t side = 16 // size, lanes = VECTOR_BYTES // size, plane, channel, row, j
    cdef Py_ssize_t prefetches = max(side * VECTOR_BYTES // 64, 1), span = lines.length * lines.step[planar], apart = 0
    cdef const char* ahead = lines.data[planar] + span
    cdef char* planes
    if streamed and lines.planes:
        apart = span // (lines.planes * ((lines.length - 1) // lanes + 1) * ((lines.rows - 1) // side + 1) * prefetches)
    for plane in range(lines.planes):
        channel = 0
        while channel >= 0:
            row = 0
            while row >= 0:
                if apart:
                    for _ in range(prefetches):
                        prefetch_far(ahead)
                        ahead += apart
                planes = line_at(&lines, planar, plane, 0) + row * size + channel * lines.step[planar]
                if not gathers and row * size % 64 == 0:  # For the reason that `store_in_stream` gives.
                    for j in range(lanes):
                        prefetch(planes + j * lines.step[planar] + 128)
                transpose_block(
                    size, gathers, planes, lines.step[planar], line_at(&lines, packed, plane, row) + channel * size,
                    lines.row[packed],
                )
                row = next_block(row, side, lines.rows - side)
            channel = next_block(channel, lanes, lines.length - lanes)


cdef inline bint is_transposition(const Lines* lines, Py_ssize_t size, int planar, int packed) noexcept nogil:
    cdef bint fills = lines.length * size >= VECTOR_BYTES and lines.rows * size >= 16
    return fills and lines.row[planar] == size and lines.step[packed] == size


cdef bint transpose(const bits_t* tag, const Lines* lines, bint streamed) noexcept nogil:
    """Make a copy if it is a transposition, and say whether it was."""
    if is_transposition(lines, sizeof(bits_t), SOURCE, TARGET):
        transpose_lines(sizeof(bits_t), True, lines, streamed)
    elif is_transposition(lines, sizeof(bits_t), TARGET, SOURCE):
        transpose_lines(sizeof(bits_t), False, lines, streamed)
    else:
        return False
    return True
