# Loops that move elements without looking at them: staging awkward arrays, and keeping every n-th pixel.

cdef enum:
    SHORT_COPY = 16  # Lines of fewer elements cost more to start than to copy.


cdef inline void copy_short_row(const char* source, char* target, Py_ssize_t size, Py_ssize_t move) noexcept nogil:
    memcpy(target, source, move)
    if size > move:
        memcpy(target + size - move, source + size - move, move)


cdef inline void copy_short_rows(const Lines* lines, Py_ssize_t size, Py_ssize_t move) noexcept nogil:
    """Copy rows of `move` to 2 * `move` bytes. A loop of one row takes up to twice as long."""
    cdef Py_ssize_t plane, rows = lines.rows, source_row = lines.row[SOURCE], target_row = lines.row[TARGET]
    cdef const char* source
    cdef char* target
    cdef int i
    for plane in range(lines.planes):
        source = line_at(lines, SOURCE, plane, 0)
        target = line_at(lines, TARGET, plane, 0)
        for _ in range(rows // 4):
            for i in range(4):
                copy_short_row(source + i * source_row, target + i * target_row, size, move)
            source, target = source + 4 * source_row, target + 4 * target_row
        for i in range(rows % 4):
            copy_short_row(source + i * source_row, target + i * target_row, size, move)


cdef void copy_rows(const Lines* lines, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t plane, row
    if size < 2:
        copy_short_rows(lines, size, 1)
    elif size < 4:
        copy_short_rows(lines, size, 2)
    elif size < 8:
        copy_short_rows(lines, size, 4)
    elif size < 16:
        copy_short_rows(lines, size, 8)
    elif size <= 32:
        copy_short_rows(lines, size, 16)
    elif size <= 64:
        copy_short_rows(lines, size, 32)
    else:
        for plane in range(lines.planes):
            for row in range(lines.rows):
                memcpy(line_at(lines, TARGET, plane, row), line_at(lines, SOURCE, plane, row), size)


cdef inline void copy_line(
    const bits_t* tag, bint swap, const char* source, Py_ssize_t source_step, char* target, Py_ssize_t target_step,
    Py_ssize_t length,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef bits_t value
    for i in range(length):
        memcpy(&value, source + i * source_step, sizeof(bits_t))
        if swap:
            value = <bits_t>swap_bytes(value, sizeof(bits_t))
        memcpy(target + i * target_step, &value, sizeof(bits_t))


cdef inline Lines crosswise(Lines lines) noexcept nogil:
    """Give the same elements, in lines that run across the rows."""
    cdef Lines crossed = lines
    crossed.length, crossed.step, crossed.rows, crossed.row = lines.rows, lines.row, lines.length, lines.step
    return crossed


cdef inline void go_upwards(Lines* lines, int rising) noexcept nogil:
    """Start each line from the end at which one operand is lower."""
    cdef int operand
    for operand in range(2 if lines.step[rising] < 0 else 0):
        lines.data[operand] += (lines.length - 1) * lines.step[operand]
        lines.step[operand] = -lines.step[operand]


cdef inline void copy_lines(const bits_t* tag, bint swap, const Lines* given) noexcept nogil:
    """Copy between any strides and alignments."""
    cdef Py_ssize_t plane, row, size = sizeof(bits_t)
    if given.step[SOURCE] == given.step[TARGET] == size and not swap:
        copy_rows(given, given.length * size)
        return
    cdef Lines lines = crosswise(given[0]) if given.length < min(given.rows, SHORT_COPY) else given[0]
    cdef Py_ssize_t source_step = lines.step[SOURCE], target_step = lines.step[TARGET]
    cdef const char* source
    cdef char* target
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source = line_at(&lines, SOURCE, plane, row)
            target = line_at(&lines, TARGET, plane, row)
            if source_step == size and target_step == size:
                copy_line(tag, swap, source, size, target, size, lines.length)
                continue
            for _ in range(lines.length // 2):  # A loop of one element takes up to twice as long, by where it lies.
                copy_line(tag, swap, source, source_step, target, target_step, 2)
                source, target = source + 2 * source_step, target + 2 * target_step
            copy_line(tag, swap, source, source_step, target, target_step, lines.length % 2)


cdef void pick_pixels(const Lines* lines, const Pick* pick) noexcept nogil:
    """Pack some pixels of each row.

    Reads up to 32 bytes and writes up to 16 past a row, in rising order, so both operands must be scratch memory.
    """
    cdef uint8_t order[16]
    cdef Py_ssize_t pixels = pick.pixels, size = pick.size, step = pick.step, plane, row, pixel, at, group = 0
    cdef const char* source
    cdef char* target
    memset(order, 0, 16)
    while HAS_BYTE_SHUFFLE and (group + 1) * size <= 16 and group * step + size <= 32:
        for at in range(size):
            order[group * size + at] = group * step + at
        group += 1
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source = line_at(lines, SOURCE, plane, row)
            target = line_at(lines, TARGET, plane, row)
            if group > 1:
                pixel = 0
                while pixel < pixels:
                    shuffle_bytes(target + pixel * size, source + pixel * step, order)
                    pixel += group
            elif size <= 16:
                for pixel in range(pixels):
                    memcpy(target + pixel * size, source + pixel * step, 16)
            else:
                for pixel in range(pixels):
                    for at in range(0, size, 16):
                        memcpy(target + pixel * size + at, source + pixel * step + at, 16)
