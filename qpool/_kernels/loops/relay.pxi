# Recent Intel CPUs make a load wait for an earlier store whose address agrees with its own in the low 20 bits. A GLIDE
# loads just ahead of where it stores, so it runs three to five times slower if its target starts a vector or two after
# a whole number of megabytes from its source. Arrays that are allocated in turn often do, and then it takes a relay.

cdef enum:
    ALIASED_BYTES = 1 << 20
    HARMLESS_BYTES = 192  # Measured: a target that is this far ahead loses less than a relay costs.
    RELAY_BYTES = 16384


cdef bint stores_stall_loads(Op op, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    """Whether they would do so in every row, and a row fits the relay."""
    cdef Py_ssize_t pitch = lines.row[SOURCE], size = glided_size(op, type, lines, roll.channels), i
    cdef size_t apart = <size_t>lines.data[TARGET] - <size_t>lines.data[SOURCE]
    if roll.stride == 1 and pitch == lines.row[TARGET] and 0 < size <= RELAY_BYTES:
        for i in range(roll.height):
            if VECTOR_BYTES < (apart + (roll.top - i) * pitch) % ALIASED_BYTES < HARMLESS_BYTES:
                return True
    return False


cdef void glide_by_relay(Op op, Type type, const Lines* lines, const Roll* given) noexcept nogil:
    """Write a few rows at a time to a buffer, and copy them from there."""
    cdef char relay[RELAY_BYTES + VECTOR_BYTES]
    cdef Lines part = lines[0], copied = lines[0]
    cdef Roll roll = given[0]
    cdef Gliding task = Gliding(&part, &roll)
    cdef Py_ssize_t size = glided_size(op, type, lines, roll.channels), plane, row
    part.planes = copied.planes = 1
    part.data[TARGET] = copied.data[SOURCE] = relay + (-<size_t>relay & (VECTOR_BYTES - 1))
    part.row[TARGET] = copied.row[SOURCE] = size
    for plane in range(lines.planes):
        row = 0
        while row < lines.rows:
            part.rows = copied.rows = min(RELAY_BYTES // size, lines.rows - row)
            part.data[SOURCE], roll.top = line_at(lines, SOURCE, plane, 0), given.top - row
            copied.data[TARGET] = line_at(lines, TARGET, plane, row)
            dispatch[Gliding](op, type, &task)
            copy_rows(&copied, size)
            row += part.rows
