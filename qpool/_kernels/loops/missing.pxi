# Finds the elements that are missing, before a reduction, and marks the windows that had too few others, after it.
#
# Nothing outside the lines is read or written.

cdef enum:
    MASKED = 1  # What a loop writes.
    FLAGS = 2
    ROTATED = 4  # The masked elements are rotated too.


cdef struct Presence:
    # An element is present if (bits & mask) + bias > limit, as signed numbers.
    vec mask, bias, limit
    vec fill
    vec step, range_bias, range_limit  # A rotation adds the step if bits + range_bias < range_limit.


ctypedef fused count_t:
    uint16_t
    int32_t
    double


cdef inline Type signed_lane(int size) noexcept nogil:
    return I8 if size == 1 else I16 if size == 2 else I32 if size == 4 else I64


cdef inline vec splat_bits(Type lane, uint64_t bits) noexcept nogil:
    return splat_i64(bits) if lane == I64 else splat(lane, <int32_t>bits)


cdef inline void plan_presence(Type lane, const Hole* hole, Presence* test) noexcept nogil:
    cdef uint64_t sign = <uint64_t>1 << 8 * size_of(lane) - 1
    test.mask, test.bias = splat_bits(lane, hole.mask), splat_bits(lane, sign - hole.first)
    test.limit = splat_bits(lane, sign + hole.spread)


cdef inline vec presence_of(Type lane, const Presence* test, vec bits) noexcept nogil:
    return greater(lane, add(lane, both(bits, test.mask), test.bias), test.limit)


cdef inline vec flags_of(int size, vec* masks) noexcept nogil:
    """Give a byte of 0 or 1 for each lane of `size` masks, whose lanes are of that size."""
    cdef int j
    if size == 8:
        for j in range(4):
            masks[j] = in_order(alternate(0, 4, masks[2 * j], masks[2 * j + 1]))
    if size >= 4:
        masks[0] = twice_in_order(saturate(1, saturate(2, masks[0], masks[1]), saturate(2, masks[2], masks[3])))
    elif size == 2:
        masks[0] = in_order(saturate(1, masks[0], masks[1]))
    return both(masks[0], splat(U8, 1))


cdef inline void mask_block(
    Type lane, int wanted, const Presence* test, const char* source, char* masked, char* flags, Py_ssize_t at
) noexcept nogil:
    """Take as many elements as a vector has bytes."""
    cdef vec present[8]
    cdef vec bits
    cdef int j
    for j in range(size_of(lane)):
        bits = load_once(source + at * size_of(lane) + j * VECTOR_BYTES)
        present[j] = presence_of(lane, test, bits)
        if wanted & ROTATED:
            bits = add(lane, bits, both(test.step, greater(lane, test.range_limit, add(lane, bits, test.range_bias))))
        if wanted & MASKED:
            bits = blend(present[j], bits, test.fill) if lane >= I32 else choose(present[j], bits, test.fill)
            store(masked + at * size_of(lane) + j * VECTOR_BYTES, bits)
    if wanted & FLAGS:
        store(flags + at, flags_of(size_of(lane), present))


cdef inline void mask_line(
    Type lane, int wanted, const Presence* test, const char* source, char* masked, char* flags, Py_ssize_t length
) noexcept nogil:
    cdef Py_ssize_t size = length * size_of(lane), at = 0
    cdef vec short[9]
    if length >= VECTOR_BYTES:
        while at < length - VECTOR_BYTES:
            prefetch_block(source + at * size_of(lane) + PREFETCH_BYTES, size_of(lane) * VECTOR_BYTES)
            mask_block(lane, wanted, test, source, masked, flags, at)
            at += VECTOR_BYTES
        mask_block(lane, wanted, test, source, masked, flags, length - VECTOR_BYTES)
        return
    memcpy(memset(short, 0, size_of(lane) * VECTOR_BYTES), source, size)
    mask_block(lane, wanted, test, <char*>short, <char*>short, <char*>&short[8], 0)
    if wanted & MASKED:
        memcpy(masked, short, size)
    if wanted & FLAGS:
        memcpy(flags, &short[8], length)


cdef inline void mask_lines(const bits_t* tag, Kind kind, const Lines* lines, const Numbers* numbers) noexcept nogil:
    """PRESENT writes a byte that is 0 for a missing element and 1 for any other.

    If it has an extra operand, it also writes the elements there, with the fill value for each missing one. ROTATE
    writes only those, and makes room for the fill value: the bit patterns from it to the missing one move on by one.
    """
    cdef Type lane = signed_lane(sizeof(bits_t))
    cdef uint64_t sign = <uint64_t>1 << 8 * sizeof(bits_t) - 1, step = 1 if numbers.rising else -1
    cdef Py_ssize_t plane, row
    cdef Presence test
    cdef const char* source
    cdef char* target
    plan_presence(lane, &numbers.hole, &test)
    test.fill, test.step = splat_bits(lane, numbers.fill), splat_bits(lane, step)
    test.range_bias = splat_bits(lane, sign - (numbers.fill if numbers.rising else numbers.hole.first + 1))
    test.range_limit = splat_bits(lane, sign + (numbers.hole.first - numbers.fill) * step)
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source, target = line_at(lines, SOURCE, plane, row), line_at(lines, TARGET, plane, row)
            if kind == ROTATE:
                mask_line(lane, MASKED | ROTATED, &test, source, target, NULL, lines.length)
            elif lines.data[EXTRA] == NULL:
                mask_line(lane, FLAGS, &test, source, NULL, target, lines.length)
            else:
                mask_line(lane, MASKED | FLAGS, &test, source, line_at(lines, EXTRA, plane, row), target, lines.length)


cdef inline void restore_lines(
    const count_t* count_tag, const bits_t* tag, const Lines* lines, const Numbers* numbers
) noexcept nogil:
    """Write the fill value where a window has too few elements left. Requires a `min_count` that `count_t` holds."""
    cdef Py_ssize_t plane, row, i, length = lines.length
    cdef count_t min_count = <count_t>numbers.min_count
    cdef bits_t fill = numbers.fill, value
    cdef const bits_t* source
    cdef bits_t* target
    cdef const count_t* counts
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source = <const bits_t*>line_at(lines, SOURCE, plane, row)
            target = <bits_t*>line_at(lines, TARGET, plane, row)
            counts = <const count_t*>line_at(lines, EXTRA, plane, row)
            for i in range(length):
                value = source[i]
                target[i] = fill if counts[i] < min_count else value
