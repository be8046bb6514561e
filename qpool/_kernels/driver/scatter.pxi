# The loops of an unpooling. The extra operand holds the indices, and lines have one plane.

cdef struct Digit:
    # One coordinate within an index, fastest first. It lands at position[axis] * stride - before + digit.
    Py_ssize_t radix, stride, before, size, target_stride
    int axis


cdef struct Scatter:
    int value_size, index_size
    bint index_swapped, value_swapped
    bint direct  # Nothing is swapped, and an index of 32 or 64 bits gives its offset by one multiplication or a table.
    bint by_range  # Threads share out no loop. Each reads all the indices, and places a range of them.
    uint64_t limit


cdef struct Placing:
    uint64_t first, count      # The indices to place. The program may have changed one since it was checked.
    Py_ssize_t step            # An index's offset is a multiple of this ...
    const Py_ssize_t* offsets  # ... or is listed here, unless this is NULL.


ctypedef fused index_t:
    uint32_t
    uint64_t

ctypedef fused value_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef inline uint64_t read_index(const Scatter* scatter, const char* at) noexcept nogil:
    cdef uint64_t bits = read_bits(at, scatter.index_size)
    return swap_bytes(bits, scatter.index_size) if scatter.index_swapped else bits


cdef bint are_below(const index_t* tag, const char* indices, Py_ssize_t length, uint64_t limit) noexcept nogil:
    """Test contiguous indices against a limit of up to 2**63, by a top bit, which vectorises on any CPU."""
    cdef uint64_t beyond = 0, index
    cdef Py_ssize_t i
    for i in range(length):
        index = read_bits(indices + i * sizeof(index_t), sizeof(index_t))
        beyond |= index | limit - 1 - index
    return not beyond >> 63


cdef bint check_line(Scatter scatter, const char* indices, Py_ssize_t step, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t i
    if step == scatter.index_size == 8 and not scatter.index_swapped:
        return are_below(<const uint64_t*>NULL, indices, length, scatter.limit)
    if step == scatter.index_size == 4 and not scatter.index_swapped:
        return are_below(<const uint32_t*>NULL, indices, length, scatter.limit)
    for i in range(length):
        if read_index(&scatter, indices + i * step) >= scatter.limit:
            return False
    return True


cdef void zero_line(int size, char* target, Py_ssize_t step, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t i
    if step == size:
        memset(target, 0, length * size)
    else:
        for i in range(length):
            write_bits(target + i * step, 0, size)


cdef inline void place_rows(const value_t* tag, const index_t* index_tag, Lines lines, Placing placing) noexcept nogil:
    cdef const char* values = lines.data[SOURCE]
    cdef const char* indices = lines.data[EXTRA]
    cdef char* target
    cdef uint64_t index
    cdef Py_ssize_t row, i, offset
    for row in range(lines.rows):
        target = lines.data[TARGET] + row * lines.row[TARGET]
        for i in range(lines.length):
            index = read_bits(indices + i * lines.step[EXTRA], sizeof(index_t))
            if likely(index - placing.first < placing.count):
                offset = <Py_ssize_t>index * placing.step if placing.offsets == NULL else placing.offsets[index]
                memcpy(target + offset, values + i * lines.step[SOURCE], sizeof(value_t))
            target += lines.step[TARGET]
        values += lines.row[SOURCE]
        indices += lines.row[EXTRA]


cdef void place_directly(const value_t* tag, const index_t* index_tag, Lines lines, Placing placing) noexcept nogil:
    """Measured: a copy of the loop for contiguous rows, with no test for a table, takes a third less time."""
    if lines.step[SOURCE] != sizeof(value_t) or lines.step[EXTRA] != sizeof(index_t):
        place_rows(tag, index_tag, lines, placing)
        return
    lines.step[SOURCE], lines.step[EXTRA] = sizeof(value_t), sizeof(index_t)
    if placing.offsets == NULL:
        place_rows(tag, index_tag, lines, Placing(placing.first, placing.count, placing.step, NULL))
    else:
        place_rows(tag, index_tag, lines, placing)


cdef inline void place_by_size(const index_t* tag, int size, const Lines* lines, const Placing* placing) noexcept nogil:
    if size == 1:
        place_directly(<const uint8_t*>NULL, tag, lines[0], placing[0])
    elif size == 2:
        place_directly(<const uint16_t*>NULL, tag, lines[0], placing[0])
    elif size == 4:
        place_directly(<const uint32_t*>NULL, tag, lines[0], placing[0])
    else:
        place_directly(<const uint64_t*>NULL, tag, lines[0], placing[0])


cdef void place_by_digits(
    Scatter scatter, Lines line, const Digit* digits, int count, const Py_ssize_t* position, int last
) noexcept nogil:
    """Take one row, which starts at `position` and runs along axis `last`."""
    cdef const Digit* digit
    cdef Py_ssize_t i, offset, coordinate
    cdef uint64_t index, rest, bits
    cdef int d
    for i in range(line.length):
        index = read_index(&scatter, line.data[EXTRA] + i * line.step[EXTRA])
        if index >= scatter.limit:  # The program has changed it since it was checked.
            continue
        offset = i * line.step[TARGET]
        for d in range(count):
            digit = &digits[d]
            rest = index // <uint64_t>digit.radix if d + 1 < count else 0
            coordinate = index - rest * digit.radix
            index = rest
            if digit.stride:
                coordinate += (position[digit.axis] + (i if digit.axis == last else 0)) * digit.stride
                coordinate = min(max(coordinate - digit.before, 0), digit.size - 1)
            offset += coordinate * digit.target_stride
        bits = read_bits(line.data[SOURCE] + i * line.step[SOURCE], scatter.value_size)
        put_bits(line.data[TARGET] + offset, bits, scatter.value_size, scatter.value_swapped)
