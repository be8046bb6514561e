# Copies of small pixels with gaps between them, such as the colours of an RGBA image, where a byte can be masked and
# permuted across a vector. Strides may be anything, and no byte of a gap is touched.

cdef enum:
    FEWEST_REPACKED = 128  # Fewer pixels are copied one by one in about the time that planning their order takes.


cdef struct Side:
    # How the pixels lie in the source or the target, in bytes.
    Py_ssize_t channel_step, pixel_step
    Py_ssize_t start  # Of the vector that holds a group of them, from the first channel of the first.
    uint64_t mask


cdef inline Py_ssize_t pixels_in_vector(const Side* side, Py_ssize_t channels, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t room = VECTOR_BYTES - size - (channels - 1) * max(side.channel_step, -side.channel_step)
    return room // max(side.pixel_step, -side.pixel_step, 1) + 1 if room >= 0 else 0


cdef inline vec order_of_group(Side* sides, Py_ssize_t group, Py_ssize_t channels, Py_ssize_t size) noexcept nogil:
    """Complete both sides, and give the source's byte for each of the target's."""
    cdef Py_ssize_t at[2]
    cdef Py_ssize_t pixel, channel, byte
    cdef vec order = splat_i32(0)
    cdef int operand
    cdef Side* side
    for operand in range(2):
        side = &sides[operand]
        side.start = min((group - 1) * side.pixel_step, 0) + min((channels - 1) * side.channel_step, 0)
    for pixel in range(group):
        for channel in range(channels):
            for operand in range(2):
                side = &sides[operand]
                at[operand] = pixel * side.pixel_step + channel * side.channel_step - side.start
                side.mask |= lowest_bits(size) << at[operand]
            for byte in range(size):
                (<uint8_t*>&order)[at[TARGET] + byte] = at[SOURCE] + byte
    return order


cdef inline void repack_group(const char* source, char* target, const Side* sides, vec order) noexcept nogil:
    prefetch(source + PREFETCH_BYTES)
    store_bytes(target, permute_bytes(load_bytes(splat_i32(0), source, sides[SOURCE].mask), order), sides[TARGET].mask)


cdef bint repack_pixels(
    Lines lines, Py_ssize_t size, Py_ssize_t channels, const Py_ssize_t* channel_steps
) noexcept nogil:
    """As `repack`, for lines whose elements are pixels. The last group of a line overlaps the one before."""
    cdef Py_ssize_t group = lines.length, plane, row, at
    cdef Side sides[2]
    cdef const char* source
    cdef char* target
    cdef int operand
    go_upwards(&lines, SOURCE)
    for operand in range(2):
        sides[operand] = Side(channel_steps[operand], lines.step[operand], 0, 0)
        group = min(group, pixels_in_vector(&sides[operand], channels, size))
    if group < 2 or lines.planes * lines.rows * lines.length < FEWEST_REPACKED:
        return False
    cdef vec order = order_of_group(sides, group, channels, size)
    cdef Py_ssize_t last = lines.length - group
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source = line_at(&lines, SOURCE, plane, row) + sides[SOURCE].start
            target = line_at(&lines, TARGET, plane, row) + sides[TARGET].start
            at = 0
            while at < last:
                repack_group(source + at * lines.step[SOURCE], target + at * lines.step[TARGET], sides, order)
                at += group
            repack_group(source + last * lines.step[SOURCE], target + last * lines.step[TARGET], sides, order)
    return True


cdef bint repack(Py_ssize_t size, const Lines* given) noexcept nogil:
    """Copy lines if a vector holds several pixels, and say whether it did. A pixel is a line, or else an element."""
    if not can_permute_bytes():
        return False
    cdef Lines pixels = crosswise(given[0])
    pixels.rows = 1
    if repack_pixels(pixels, size, given.length, given.step):
        return True
    if given.step[SOURCE] == given.step[TARGET] == size:
        return False
    return repack_pixels(given[0], size, 1, given.step) or repack_pixels(crosswise(given[0]), size, 1, given.row)
