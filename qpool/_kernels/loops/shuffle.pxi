# Copies that rearrange small pixels, several at a time: from a mirrored image, between BGR and RGB, and into planes.
# The pixels must adjoin in the source, which is read in rising order. Nothing outside the lines is touched.

cdef struct Pixels:
    Py_ssize_t count, channels           # In a line.
    Py_ssize_t source_step, target_step  # From one to the next. The first is positive.
    Py_ssize_t channel_step              # In the source.


cdef inline void shuffle_lines(const bits_t* tag, const Lines* lines, Pixels pixels) noexcept nogil:
    """Each shuffle reads 32 bytes and writes 16, of which the next replaces what is not a whole pixel."""
    cdef Py_ssize_t size = sizeof(bits_t), pixel = pixels.channels * size, plane, row, at, channel, byte
    cdef Py_ssize_t group = min(16 // pixel, (32 - pixel) // pixels.source_step + 1)
    cdef Py_ssize_t last = pixels.count - 1 - max(groups_of(pixels.source_step, 32), groups_of(pixel, 16))
    cdef Py_ssize_t read_from = (size - pixel) * (pixels.channel_step < 0)
    cdef Py_ssize_t write_from = (pixel - 16) * (pixels.target_step < 0)
    cdef uint8_t order[16]
    cdef const char* source
    cdef char* target
    memset(order, 0, 16)
    for at in range(group):
        for channel in range(pixels.channels):
            for byte in range(size):
                order[at * pixels.target_step + channel * size + byte - write_from] = (
                    at * pixels.source_step + channel * pixels.channel_step + byte - read_from
                )
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source, target, at = line_at(lines, SOURCE, plane, row), line_at(lines, TARGET, plane, row), 0
            while at <= last:
                shuffle_bytes(target + write_from, source + read_from, order)
                source, target = source + group * pixels.source_step, target + group * pixels.target_step
                at += group
            for channel in range(pixels.channels):
                copy_line(
                    tag, False, source + channel * pixels.channel_step, pixels.source_step, target + channel * size,
                    pixels.target_step, pixels.count - at,
                )


cdef bint shuffle(const bits_t* tag, const Lines* given) noexcept nogil:
    """Make a copy if it is such a one, and say whether it was."""
    cdef Lines lines = given[0]
    go_upwards(&lines, TARGET)
    cdef Py_ssize_t size = sizeof(bits_t), pixel = lines.length * size
    cdef Py_ssize_t step = lines.step[SOURCE], row = lines.row[SOURCE]
    cdef bint small = pixel <= 16 and max(step, -step) == size and max(row, -row) == pixel
    cdef Py_ssize_t channels = 1, channel_step = 0
    if small and lines.row[TARGET] == size:  # Each channel is then a line.
        lines = crosswise(lines)
    elif small and lines.row[TARGET] == pixel and lines.step[TARGET] == size and min(step, row) < 0:
        lines = crosswise(lines)
        channels, channel_step, lines.rows = given.length, step, 1
    elif step != -size or lines.step[TARGET] != size:
        return False
    if not HAS_BYTE_SHUFFLE or lines.length * channels * size < 64:
        return False
    go_upwards(&lines, SOURCE)
    shuffle_lines(tag, &lines, Pixels(lines.length, channels, lines.step[SOURCE], lines.step[TARGET], channel_step))
    return True
