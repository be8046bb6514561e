# Exact integer averages of 8- and 16-bit codes, by multiplying with a reciprocal.
#
# Signed codes are moved up by half their range, so every rounding rule is a bias before an unsigned floor division.
# The reciprocals are exact for a divisor up to 256 in 16-bit lanes, and for sums below 2**31 in 32-bit lanes.

cdef enum:
    MEAN_UNITS = 4096
    MEAN_ORIGIN = 0x45400000  # The bits of 3072.0, around which float32 counts in such units.


cdef enum Ties:
    SAME_BIAS, BY_PARITY, BY_SIGN


cdef enum Method:
    SHIFT, MULTIPLY, MULTIPLY_AND_SHIFT


cdef struct Dividends:
    const char* sums
    const char* reciprocals  # Of their counts, as float32, if those are tabulated.


cdef struct Division:
    Ties ties
    uint32_t offset, bias, parity, negative_bias, first_positive, multiplier, shift, low, high, sign


cdef void plan_division(
    Division* division, int bits, Method method, Type code, const Numbers* numbers, int64_t count
) noexcept nogil:
    """A division with the same bias everywhere may also go through the loop for its rule's ties."""
    cdef int64_t n = numbers.divisor or count
    cdef Rounding rule = numbers.rounding
    cdef int shift = 0
    division.sign = 0x80 if code == I8 else 0x8000 if code == I16 else 0
    division.first_positive = (count - n) * numbers.input_zero
    division.offset = division.sign * n - division.first_positive
    division.low = numbers.low + division.sign
    division.high = numbers.high + division.sign
    division.bias = 0 if rule == FLOOR or rule == TRUNC else n // 2
    division.negative_bias = n - 1 if rule == TRUNC else (n - 1) // 2 if rule == HALF_AWAY else division.bias
    division.ties = BY_SIGN if division.sign and division.negative_bias != division.bias else SAME_BIAS
    division.parity = rule == HALF_EVEN and n % 2 == 0
    if division.parity:
        division.ties = BY_PARITY
        division.bias -= 1
    while method != MULTIPLY and (1 if method == SHIFT else 2) << shift < n:
        shift += 1
    division.shift = shift
    cdef int64_t one = <int64_t>1 << (bits + shift)
    division.multiplier = (one + n - 1) // n
    # A reciprocal that would not fit is rounded down, and the dividend then needs one more. So is one past 128 if that
    # errs by under 2**shift, which is 128 there and is enough for any 16 bits. If not, rounding up errs so little.
    if method != SHIFT and (n == 1 or bits == 16 and n > 128 and 0 < one % n < 128):
        division.multiplier -= 1
        division.bias += 1
        division.negative_bias += 1


cdef inline vec quotient(Type lane, Method method, vec value, const Division* division) noexcept nogil:
    if method != SHIFT:
        value = multiply_high(lane, value, splat(lane, division.multiplier))
    return value if method == MULTIPLY else shift_right(lane, False, value, division.shift)


cdef inline vec divide_vector(Type lane, Ties ties, Method method, vec sums, const Division* division) noexcept nogil:
    cdef vec value = add(lane, sums, splat(lane, division.offset + division.bias)), negative
    if ties == BY_PARITY:
        # Only a tie depends on the parity, and there the bias has not yet carried into the quotient.
        value = add(lane, value, both(quotient(lane, method, value, division), splat(lane, division.parity)))
    elif ties == BY_SIGN:
        negative = greater(lane, splat(lane, division.first_positive), sums)
        value = add(lane, value, both(negative, splat(lane, division.negative_bias - division.bias)))
    return quotient(lane, method, value, division)


cdef inline vec load_sums(Type lane, bint tabulated, const Dividends* dividends, Py_ssize_t at) noexcept nogil:
    """With a table, give the means in units of 1 / MEAN_UNITS, plus MEAN_ORIGIN.

    A product errs by far less than a unit. So rounding it to one restores the whole and half codes, which alone depend
    on the rule, and cannot reach them from any other mean.
    """
    if not tabulated:
        return load(dividends.sums + at * size_of(lane))
    cdef vec sums = floats_from_i32(load_widened(I16, I32, dividends.sums + 2 * at))
    return add(F32, multiply(F32, sums, load(dividends.reciprocals + 4 * at)), splat_i32(MEAN_ORIGIN))


cdef inline vec pack_codes(Type lane, Type code, vec* block) noexcept nogil:
    """Make one vector of unsigned codes, from as many as hold them in wider lanes."""
    cdef int j, count = size_of(lane) // size_of(code)
    if lane == I32:
        for j in range(count // 2):
            block[j] = narrow(2, block[2 * j], block[2 * j + 1])
    if code == U8:
        block[0] = narrow(1, block[0], block[1])
    return twice_in_order(block[0]) if count == 4 else in_order(block[0])


cdef inline vec divide_codes(
    Type lane, Type code, Ties ties, Method method, bint tabulated, const Dividends* dividends, Py_ssize_t at,
    const Division* division,
) noexcept nogil:
    """Give one vector of codes. It reads as many sums, even past the end of the line."""
    cdef int j, count = size_of(lane) // size_of(code)
    cdef int32_t twice = 0x101 if code == U8 else 1
    cdef vec block[4]
    for j in range(count):
        block[j] = load_sums(lane, tabulated, dividends, at + j * lanes_in(lane))
        block[j] = divide_vector(lane, ties, method, block[j], division)
    block[0] = combine(MAX, code, pack_codes(lane, code, block), splat(U16, division.low * twice))
    block[0] = combine(MIN, code, block[0], splat(U16, division.high * twice))
    return exclusive_or(block[0], splat(U16, division.sign * twice))


cdef inline void divide_lines(
    Type lane, Type code, Ties ties, Method method, bint tabulated, const Lines* given, Division division
) noexcept nogil:
    cdef Lines lines = given[0]
    cdef Py_ssize_t plane, row, at, last = max(lines.length - lanes_in(code), 0)
    cdef Dividends dividends
    cdef char* target
    cdef vec codes
    for plane in range(lines.planes):
        for row in range(lines.rows):
            dividends.sums, target = line_at(&lines, SOURCE, plane, row), line_at(&lines, TARGET, plane, row)
            dividends.reciprocals = line_at(&lines, EXTRA, plane, row) if tabulated else NULL
            at = 0
            while at < last:
                codes = divide_codes(lane, code, ties, method, tabulated, &dividends, at, &division)
                store(target + at * size_of(code), codes)
                at += lanes_in(code)
            codes = divide_codes(lane, code, ties, method, tabulated, &dividends, last, &division)
            if lines.length >= lanes_in(code):
                store(target + last * size_of(code), codes)
            else:
                store_leading(target, codes, lines.length * size_of(code))


cdef inline void divide_by_ties(
    Type lane, Type code, Method method, bint tabulated, const Lines* lines, const Division* division
) noexcept nogil:
    if division.ties == SAME_BIAS:
        divide_lines(lane, code, SAME_BIAS, method, tabulated, lines, division[0])
    elif division.ties == BY_PARITY:
        divide_lines(lane, code, BY_PARITY, method, tabulated, lines, division[0])
    else:
        divide_lines(lane, code, BY_SIGN, method, tabulated, lines, division[0])


cdef void divide_by_table(Type code, const Lines* lines, Numbers numbers) noexcept nogil:
    """Divide 16-bit sums of bytes by counts of up to 128, whose reciprocals are the extra operand."""
    cdef Division division
    numbers.divisor = MEAN_UNITS
    plan_division(&division, 32, SHIFT, code, &numbers, MEAN_UNITS)
    division.offset -= MEAN_ORIGIN
    division.first_positive += MEAN_ORIGIN
    divide_by_ties(I32, U8, SHIFT, True, lines, &division)


cdef inline void divide_by_method(
    Type lane, Type code, Type given_code, const Lines* lines, const Numbers* numbers
) noexcept nogil:
    cdef int64_t n = numbers.divisor or numbers.count
    cdef Method method = SHIFT if n & (n - 1) == 0 else MULTIPLY if lane == I16 and n <= 16 else MULTIPLY_AND_SHIFT
    cdef Division division
    plan_division(&division, 8 * size_of(lane), method, given_code, numbers, numbers.count)
    if method == SHIFT:
        divide_by_ties(lane, code, SHIFT, False, lines, &division)
    elif method == MULTIPLY and lane == I16:
        divide_by_ties(lane, code, MULTIPLY, False, lines, &division)
    else:
        divide_by_ties(lane, code, MULTIPLY_AND_SHIFT, False, lines, &division)


cdef void divide(Type sums, Type code, const Lines* lines, const Numbers* numbers) noexcept nogil:
    """Average with the same quantization in and out. Requires a divisor that is no less than the count."""
    if lines.data[EXTRA] != NULL:
        divide_by_table(code, lines, numbers[0])
    elif size_of(code) == 2:
        divide_by_method(I32, U16, code, lines, numbers)
    elif sums == I32:
        divide_by_method(I32, U8, code, lines, numbers)
    else:
        divide_by_method(I16, U8, code, lines, numbers)
