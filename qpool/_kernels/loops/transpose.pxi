# Copies between planes and channels. Each 16 bytes of a few vectors hold a square of elements, which is turned over in
# the registers. The last square along either side overlaps the one before, so nothing outside the lines is touched.

cdef enum:
    EXACT_PLANES = 3  # With FEWEST_TURNED bytes each, a square that starts in the last so many would pass their end.


cdef inline void turn_squares(int size, vec* square) noexcept nogil:
    cdef vec earlier[16]
    cdef int side = SQUARE_BYTES // size, level, j
    for level in range(4):
        if 1 << level < side:
            for j in range(side):
                earlier[j] = square[j]
            for j in range(side):
                square[j] = interleave_within(j % 2, size, earlier[j // 2], earlier[(side + j) // 2])


cdef inline void transpose_block(
    int size, bint gathers, int count, char* planes, Py_ssize_t plane, char* pixels, Py_ssize_t pixel
) noexcept nogil:
    """Move 16 bytes of each plane. There are only `count` pixels, and what would go to others is dropped."""
    cdef vec square[16]
    cdef int side = SQUARE_BYTES // size, j
    for j in range(side):
        if gathers:
            square[j] = load_pieces(opaque(planes + j * plane), side * plane)
        else:
            square[j] = load(pixels + min(j, count - 1) * pixel)
    turn_squares(size, square)
    for j in range(side):
        if not gathers:
            store_pieces(<char*>opaque(planes + j * plane), side * plane, square[j])
        elif j < count:
            store(pixels + j * pixel, square[j])


cdef inline void transpose_lines(int size, bint gathers, const Lines* given, bint streamed) noexcept nogil:
    """Gather lines from elements far apart, or scatter them. Requires `is_transposition`.

    Prefetchers cannot follow many planes in one page. So if `streamed`, as many planes as these are prefetched from
    beyond them, in order and a little with each block.
    """
    cdef Lines lines = given[0]
    cdef int planar = SOURCE if gathers else TARGET, packed = TARGET if gathers else SOURCE
    cdef Py_ssize_t side = SQUARE_BYTES // size, lanes = VECTOR_BYTES // size, plane, channel, row, j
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
                    size, gathers, side, planes, lines.step[planar],
                    line_at(&lines, packed, plane, row) + channel * size, lines.row[packed],
                )
                row = next_block(row, side, lines.rows - side)
            channel = next_block(channel, lanes, lines.length - lanes)


cdef inline bint is_transposition(const Lines* lines, Py_ssize_t size, int planar, int packed) noexcept nogil:
    cdef bint fills = lines.length * size >= VECTOR_BYTES and lines.rows * size >= SQUARE_BYTES
    return fills and lines.row[planar] == size and lines.step[packed] == size


cdef inline void transpose_tiny_planes(const bits_t* tag, bint gathers, const Lines* given) noexcept nogil:
    """Requires `has_tiny_planes`. Each is overrun into the next, in rising order, so the last few go one by one."""
    cdef Lines lines = given[0]
    cdef int size = sizeof(bits_t), planar = SOURCE if gathers else TARGET, packed = TARGET if gathers else SOURCE
    cdef Py_ssize_t lanes = VECTOR_BYTES // size, step = lines.step[planar], channel = 0, j
    cdef Py_ssize_t overrun = lines.length - EXACT_PLANES
    cdef char pieces[SQUARE_BYTES * VECTOR_BYTES]
    cdef char* planes
    cdef char* pixels
    while channel >= 0:
        planes, pixels = lines.data[planar] + channel * step, lines.data[packed] + channel * size
        if gathers:
            transpose_block(size, True, lines.rows, planes, step, pixels, lines.row[packed])
        else:
            transpose_block(size, False, lines.rows, pieces, SQUARE_BYTES, pixels, lines.row[packed])
            for j in range(lanes):
                memcpy(planes + j * step, pieces + SQUARE_BYTES * j, SQUARE_BYTES)
        channel = next_block(channel, lanes, overrun - lanes)
    lines.data[SOURCE] += overrun * lines.step[SOURCE]
    lines.data[TARGET] += overrun * lines.step[TARGET]
    lines.length = EXACT_PLANES
    copy_lines(tag, False, &lines)


cdef inline bint has_tiny_planes(const Lines* lines, Py_ssize_t size, int planar, int packed) noexcept nogil:
    """Whether planes that are too short for a square follow each other with no gap."""
    cdef Py_ssize_t plane = lines.rows * size
    cdef bint tiny = FEWEST_TURNED * size <= plane < SQUARE_BYTES and lines.step[planar] == plane
    cdef bint fills = (lines.length - EXACT_PLANES) * size >= VECTOR_BYTES and lines.planes == 1
    return tiny and fills and lines.row[planar] == size and lines.step[packed] == size


cdef bint transpose(const bits_t* tag, const Lines* lines, bint streamed) noexcept nogil:
    """Make a copy if it is a transposition, and say whether it was."""
    if is_transposition(lines, sizeof(bits_t), SOURCE, TARGET):
        transpose_lines(sizeof(bits_t), True, lines, streamed)
    elif is_transposition(lines, sizeof(bits_t), TARGET, SOURCE):
        transpose_lines(sizeof(bits_t), False, lines, streamed)
    elif sizeof(bits_t) * FEWEST_TURNED >= SQUARE_BYTES:
        return False
    elif has_tiny_planes(lines, sizeof(bits_t), SOURCE, TARGET):
        transpose_tiny_planes(tag, True, lines)
    elif has_tiny_planes(lines, sizeof(bits_t), TARGET, SOURCE):
        transpose_tiny_planes(tag, False, lines)
    else:
        return False
    return True
