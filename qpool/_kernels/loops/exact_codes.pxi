# REQUANTIZE_EXACTLY: output codes one at a time, from sums that are too large for the lanes of scale.pxi.

cdef int64_t round_double(double value, Rounding rounding) noexcept nogil:
    cdef Rule rule = rule_of(F64, rounding)
    cdef vec lanes = splat_f64(value)
    round_reals(F64, &rule, 1, &lanes)
    lanes = subtract(F64, lanes, magic_number(F64))
    return <int64_t>(<double*>&lanes)[0]


cdef int128_t round_fraction(int128_t numerator, int128_t denominator, Rounding rule) noexcept nogil:
    cdef int128_t whole = numerator // denominator  # C's division, which truncates.
    cdef int128_t rest = numerator - whole * denominator
    if rule == TRUNC:
        return whole
    if rest < 0:
        whole -= 1
        rest += denominator
    if rule == FLOOR or rest + rest < denominator:
        return whole
    if rest + rest > denominator or rule == HALF_UP:
        return whole + 1
    if rule == HALF_EVEN:
        return whole + (whole & 1)
    return whole if whole < 0 else whole + 1


cdef int128_t exact_code(int128_t total, int128_t divisor, const Numbers* numbers) noexcept nogil:
    """Give the output code before saturation, for a sum of (code - zero point) of any size."""
    cdef int128_t zero = numbers.output_zero, mantissa, one = 1
    cdef double limit = 2.0 ** 40, value
    cdef float multiplier = <float>numbers.input_scale / <float>(numbers.output_scale * <double>divisor)
    cdef int exponent
    multiplier = fminf(multiplier, FLT_MAX)
    if numbers.rounding == FP32:
        value = fmin(fmax(<float>(<float>total * multiplier), -limit), limit)
        return round_double(value, HALF_EVEN) + zero
    if numbers.rounding == FIXED_POINT:
        value = <double>total * multiplier
        if fabs(value) >= limit or fabs(value) < 0.25:
            return <int64_t>fmin(fmax(value, -limit), limit) + zero
        mantissa = <int64_t>ldexp(frexp(multiplier, &exponent), 24)
        if exponent >= 24:
            return total * (mantissa << (exponent - 24)) + zero
        return round_fraction(total * mantissa, one << (24 - exponent), HALF_AWAY) + zero
    if numbers.input_scale == numbers.output_scale:
        return round_fraction(total + zero * divisor, divisor, numbers.rounding)
    value = <double>total * (numbers.input_scale / numbers.output_scale) / <double>divisor + numbers.output_zero
    return round_double(fmin(fmax(value, -limit), limit), numbers.rounding)


cdef void requantize_exactly(const bits_t* tag, const Lines* lines, const Numbers* numbers) noexcept nogil:
    """Sums have 128 bits, and counts are doubles."""
    cdef Py_ssize_t plane, row, i
    cdef int128_t count = numbers.count, divisor = numbers.divisor, code
    for plane in range(lines.planes):
        for row in range(lines.rows):
            for i in range(lines.length):
                if lines.data[EXTRA] != NULL:
                    count = <int64_t>(<const double*>line_at(lines, EXTRA, plane, row))[i]
                if numbers.divisor == 0:
                    divisor = count + (count == 0)
                code = (<const int128_t*>line_at(lines, SOURCE, plane, row))[i]
                code = exact_code(code - count * numbers.input_zero, divisor, numbers)
                if code < numbers.low:
                    code = numbers.low
                if code > numbers.high:
                    code = numbers.high
                (<bits_t*>line_at(lines, TARGET, plane, row))[i] = <bits_t>code
