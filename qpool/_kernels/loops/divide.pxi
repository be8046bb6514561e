# Exact integer averages of 8- and 16-bit codes, by multiplying with a reciprocal.
#
# Signed codes are moved up by half their range, so every rounding rule is a bias before an unsigned floor division.
# The reciprocals are exact for a divisor up to 128 in 16-bit lanes, and for sums below 2**31 in 32-bit lanes.

cdef enum Ties:
    SAME_BIAS, BY_PARITY, BY_SIGN


cdef enum Method:
    SHIFT, MULTIPLY, MULTIPLY_AND_SHIFT


cdef struct Division:
    Ties ties
    Method method
    uint32_t offset, bias, negative_bias, first_positive, multiplier, shift, low, high, sign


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
    if n == 1 or n == 2 << shift:
        division.method = SHIFT
        shift += n > 1
    elif bits == 16 and n <= 16:
        division.method = MULTIPLY
        shift = 0
    else:
        division.method = MULTIPLY_AND_SHIFT
    division.shift = shift
    division.multiplier = ((<int64_t>1 << (bits + shift)) + n - 1) // n


cdef inline vec quotient(Type lane, Method method, vec value, const Division* division) noexcept nogil:
    if method != SHIFT:
        value = multiply_high(lane, value, splat(lane, division.multiplier))
    return value if method == MULTIPLY else shift_right(lane, False, value, division.shift)


cdef inline vec divide_vector(Type lane, Ties ties, Method method, vec sums, const Division* division) noexcept nogil:
    cdef vec value = add(lane, sums, splat(lane, division.offset + division.bias)), negative
    if ties != SAME_BIAS:
        sums = add(lane, sums, splat(lane, division.offset))
    if ties == BY_PARITY:
        # Only a tie depends on the parity, and there the bias has not yet carried into the quotient.
        value = add(lane, value, both(quotient(lane, method, value, division), splat(lane, 1)))
    elif ties == BY_SIGN:
        negative = greater(lane, splat(lane, division.first_positive), sums)
        value = add(lane, value, both(negative, splat(lane, division.negative_bias - division.bias)))
    return quotient(lane, method, value, division)


cdef inline vec limit_codes(Type code, vec codes, const Division* division) noexcept nogil:
    """Clamp unsigned quotients, and move them back down if the codes are signed."""
    cdef int32_t twice = 0x101 if code == U8 else 1
    codes = combine(MAX, code, codes, splat(U16, division.low * twice))
    codes = combine(MIN, code, codes, splat(U16, division.high * twice))
    return exclusive_or(codes, splat(U16, division.sign * twice))


cdef inline vec divide_codes(
    Type lane, Type code, Ties ties, Method method, const char* sums, const Division* division
) noexcept nogil:
    """Give one vector of codes. It reads as many sums, even past the end of the line."""
    cdef int j, count = size_of(lane) // size_of(code)
    cdef vec block[4]
    for j in range(count):
        block[j] = divide_vector(lane, ties, method, load(sums + j * VECTOR_BYTES), division)
    if lane == I32:
        for j in range(count // 2):
            block[j] = narrow(2, block[2 * j], block[2 * j + 1])
    if code == U8:
        block[0] = narrow(1, block[0], block[1])
    return limit_codes(code, block[0], division)


cdef inline void divide_lines(
    Type lane, Type code, Ties ties, Method method, const Lines* given, Division division
) noexcept nogil:
    cdef Lines lines = given[0]
    cdef Py_ssize_t plane, row, at, size = lines.length * size_of(code), last = max(size - VECTOR_BYTES, 0)
    cdef const char* sums
    cdef char* target
    cdef vec codes
    for plane in range(lines.planes):
        for row in range(lines.rows):
            sums = line_at(&lines, SOURCE, plane, row)
            target = line_at(&lines, TARGET, plane, row)
            at = 0
            while at < last:
                codes = divide_codes(lane, code, ties, method, sums + at * (size_of(lane) // size_of(code)), &division)
                store(target + at, codes)
                at += VECTOR_BYTES
            codes = divide_codes(lane, code, ties, method, sums + last * (size_of(lane) // size_of(code)), &division)
            if size >= VECTOR_BYTES:
                store(target + last, codes)
            else:
                store_leading(target, codes, size)


cdef inline void divide_by_ties(
    Type lane, Type code, Method method, const Lines* lines, const Division* division
) noexcept nogil:
    if division.ties == SAME_BIAS:
        divide_lines(lane, code, SAME_BIAS, method, lines, division[0])
    elif division.ties == BY_PARITY:
        divide_lines(lane, code, BY_PARITY, method, lines, division[0])
    else:
        divide_lines(lane, code, BY_SIGN, method, lines, division[0])


cdef inline void divide_by_method(Type lane, Type code, const Lines* lines, const Division* division) noexcept nogil:
    if division.method == SHIFT:
        divide_by_ties(lane, code, SHIFT, lines, division)
    elif division.method == MULTIPLY and lane == I16:
        divide_by_ties(lane, code, MULTIPLY, lines, division)
    else:
        divide_by_ties(lane, code, MULTIPLY_AND_SHIFT, lines, division)


cdef void divide(Type sums, Type code, const Lines* lines, const Numbers* numbers) noexcept nogil:
    """Average with the same quantization in and out. Requires a divisor that is no less than the count."""
    cdef Division division
    plan_division(&division, 8 * size_of(sums), code, numbers)
    if size_of(code) == 2:
        divide_by_method(I32, U16, lines, &division)
    elif sums == I32:
        divide_by_method(I32, U8, lines, &division)
    else:
        divide_by_method(I16, U8, lines, &division)
