# Exact integer averages of 8- and 16-bit codes, by multiplying with a reciprocal.
#
# Signed codes are moved up by half their range, so every rounding rule becomes a bias before an unsigned floor division.
# The reciprocals are exact for a divisor up to 128 in 16-bit lanes, and for sums below 2**31 in 32-bit lanes.

ctypedef fused sum_t:
    uint16_t
    uint32_t


cdef enum Ties:
    SAME_BIAS, BY_PARITY, BY_SIGN


cdef enum Method:
    SHIFT, MULTIPLY, MULTIPLY_AND_SHIFT


cdef struct Division:
    Ties ties
    Method method
    uint32_t offset, bias, negative_bias, first_positive, multiplier, shift, shift_multiplier, low, high, sign


cdef void plan_division(Division* division, int bits, Type code, const Numbers* numbers) noexcept nogil:
    cdef int64_t n = numbers.divisor if numbers.divisor else numbers.count
    cdef Rounding rule = numbers.rounding
    cdef int shift = 0
    division.sign = 0x80 if code == I8 else 0x8000 if code == I16 else 0
    division.first_positive = division.sign * n
    division.offset = division.first_positive + (n - numbers.count) * numbers.input_zero
    division.low = numbers.low + division.sign
    division.high = numbers.high + division.sign
    division.bias = 0 if rule == FLOOR or rule == TRUNC else n // 2
    division.negative_bias = n - 1 if rule == TRUNC else (n - 1) // 2 if rule == HALF_AWAY else division.bias
    division.ties = BY_SIGN if division.sign and division.negative_bias != division.bias else SAME_BIAS
    if rule == HALF_EVEN and n % 2 == 0:
        division.ties = BY_PARITY
        division.bias -= 1
    while 2 << shift < n:
        shift += 1
    if n == 1 or bits == 32 and n == 2 << shift:
        division.method = SHIFT
        shift += n > 1
    elif bits == 16 and n <= 16:
        division.method = MULTIPLY
        shift = 0
    else:
        division.method = MULTIPLY_AND_SHIFT
    division.shift = shift
    division.shift_multiplier = 0x10000 >> shift
    division.multiplier = ((<int64_t>1 << (bits + shift)) + n - 1) // n


cdef inline sum_t quotient(sum_t value, Method method, sum_t multiplier, sum_t shift) noexcept nogil:
    # Compilers do not vectorise a variable shift of 16-bit lanes, so there `shift` is a second multiplier.
    if sum_t is uint32_t:
        if method != SHIFT:
            value = (<uint64_t>value * multiplier) >> 32
        return value >> shift
    else:
        if method != SHIFT:
            value = (<uint32_t>value * multiplier) >> 16
        if method == MULTIPLY_AND_SHIFT:
            value = (<uint32_t>value * shift) >> 16
        return value


cdef inline void divide_run(
    const sum_t* sums, bits_t* target, Py_ssize_t length, Ties ties, Method method, const Division* division
) noexcept nogil:
    cdef sum_t value, offset = division.offset, bias = division.bias, negative_bias = division.negative_bias
    cdef sum_t first_positive = division.first_positive, multiplier = division.multiplier
    cdef sum_t shift = division.shift if sum_t is uint32_t else division.shift_multiplier
    cdef bits_t code, low = division.low, high = division.high, sign = division.sign
    cdef Py_ssize_t i
    for i in range(length):
        value = sums[i] + offset
        if ties == BY_PARITY:
            value += quotient(value, method, multiplier, shift) & 1
        value += negative_bias if ties == BY_SIGN and value < first_positive else bias
        code = <bits_t>quotient(value, method, multiplier, shift)
        code = low if code < low else code
        target[i] = (high if code > high else code) ^ sign


cdef inline void divide_lines(
    const sum_t* sum_tag, const bits_t* tag, Ties ties, Method method, const Lines* lines, Division division
) noexcept nogil:
    cdef Py_ssize_t plane, row, at, length = lines.length, lanes = VECTOR_BYTES // sizeof(bits_t)
    cdef const sum_t* sums
    cdef bits_t* target
    cdef bits_t codes[VECTOR_BYTES]
    for plane in range(lines.planes):
        for row in range(lines.rows):
            sums = <const sum_t*>line_at(lines, SOURCE, plane, row)
            target = <bits_t*>line_at(lines, TARGET, plane, row)
            if length < lanes:
                divide_run(sums, target, length, ties, method, &division)
                continue
            at = 0
            while at >= 0:
                divide_run(sums + at, codes, lanes, ties, method, &division)
                memcpy(target + at, codes, VECTOR_BYTES)
                at = next_block(at, lanes, length - lanes)


cdef inline void divide_by_ties(
    const sum_t* sum_tag, const bits_t* tag, Method method, const Lines* lines, const Division* division
) noexcept nogil:
    if division.ties == SAME_BIAS:
        divide_lines(sum_tag, tag, SAME_BIAS, method, lines, division[0])
    elif division.ties == BY_PARITY:
        divide_lines(sum_tag, tag, BY_PARITY, method, lines, division[0])
    else:
        divide_lines(sum_tag, tag, BY_SIGN, method, lines, division[0])


cdef inline void divide_by_method(
    const sum_t* sum_tag, const bits_t* tag, const Lines* lines, const Division* division
) noexcept nogil:
    if division.method == SHIFT:
        divide_by_ties(sum_tag, tag, SHIFT, lines, division)
    elif division.method == MULTIPLY and sum_t is uint16_t:
        divide_by_ties(sum_tag, tag, MULTIPLY, lines, division)
    else:
        divide_by_ties(sum_tag, tag, MULTIPLY_AND_SHIFT, lines, division)


cdef void divide(const bits_t* tag, Type sums, Type code, const Lines* lines, const Numbers* numbers) noexcept nogil:
    """Average with the same quantization in and out. Requires a divisor that is no less than the count."""
    cdef Division division
    plan_division(&division, 8 * size_of(sums), code, numbers)
    if sizeof(bits_t) <= 2 and sums == I32:
        divide_by_method(<const uint32_t*>NULL, tag, lines, &division)
    elif sizeof(bits_t) == 1:
        divide_by_method(<const uint16_t*>NULL, tag, lines, &division)
