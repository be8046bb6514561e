# Output codes from sums of input codes, for any scales, zero points and rounding rule (see docs/quantization.md).

cdef inline real_t round_code(real_t value, Rounding rule, bint to_even) noexcept nogil:
    """Round a value that has been clamped to the code range. Adding and taking away `magic` rounds half to even."""
    cdef real_t magic = 12582912.0 if real_t is float else 6755399441055744.0, zero = 0, one = 1, half = 0.5
    cdef real_t nearest = (value + magic) - magic, excess = value - nearest
    cdef real_t never = 2, up = never, down = -never, negative_up = never, negative_down = -never
    cdef real_t tiny = FLT_MIN if real_t is float else DBL_MIN
    if to_even:
        return nearest
    if rule == FLOOR:
        down = negative_down = -tiny
    elif rule == TRUNC:
        down, negative_up = -tiny, tiny
    elif rule == HALF_UP:
        up = negative_up = half
    else:
        up, negative_down = half, -half
    up = negative_up if value < zero else up
    down = negative_down if value < zero else down
    return nearest + (one if excess >= up else zero) - (one if excess <= down else zero)


cdef inline void requantize_lines(
    const real_t* sum_tag, const bits_t* tag, bint mobile, bint to_even, const Lines* lines, const Numbers* numbers
) noexcept nogil:
    cdef Py_ssize_t plane, row, i, length = lines.length
    cdef Rounding rule = numbers.rounding
    cdef real_t input_zero = numbers.input_zero, output_zero = numbers.output_zero, fixed = numbers.divisor
    cdef real_t output_scale = numbers.output_scale, ratio = numbers.input_scale / numbers.output_scale
    cdef real_t added = output_zero if mobile else 0, low = numbers.low - added, high = numbers.high - added
    cdef real_t uniform = numbers.count, count, divisor, value
    cdef float input_scale = numbers.input_scale, multiplier
    cdef bint counted = lines.data[EXTRA] != NULL
    cdef const real_t* sums
    cdef const real_t* counts = NULL
    cdef bits_t* target
    for plane in range(lines.planes):
        for row in range(lines.rows):
            sums = <const real_t*>line_at(lines, SOURCE, plane, row)
            target = <bits_t*>line_at(lines, TARGET, plane, row)
            if counted:
                counts = <const real_t*>line_at(lines, EXTRA, plane, row)
            for i in range(length):
                count = counts[i] if counted else uniform
                divisor = fixed if fixed else count
                value = sums[i] - count * input_zero
                if mobile:
                    multiplier = input_scale / <float>(output_scale * divisor)
                    multiplier = multiplier if multiplier < FLT_MAX else FLT_MAX
                    if to_even:
                        value = <float>(<float>value * multiplier)
                    else:
                        value = value * multiplier
                else:
                    value = (value * ratio + output_zero * divisor) / divisor
                value = value if value > low else low  # Also replaces the NaN of a window with nothing left in it.
                value = round_code(value if value < high else high, rule, to_even) + added
                if sizeof(bits_t) == 4:
                    target[i] = <bits_t><int64_t>value
                else:
                    target[i] = <bits_t><int32_t>value


cdef void requantize(
    const real_t* sum_tag, const bits_t* tag, const Lines* lines, const Numbers* numbers
) noexcept nogil:
    """Requantize in floating point. The planner picks a type in which the rule's promise holds."""
    if 2 * sizeof(bits_t) > sizeof(real_t):
        return
    if numbers.rounding == HALF_EVEN:
        requantize_lines(sum_tag, tag, False, True, lines, numbers)
    elif numbers.rounding == FP32:
        requantize_lines(sum_tag, tag, True, True, lines, numbers)
    elif numbers.rounding != FIXED_POINT:
        requantize_lines(sum_tag, tag, False, False, lines, numbers)
    elif real_t is double:
        requantize_lines(sum_tag, tag, True, False, lines, numbers)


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
        return <int64_t>round_code(value, HALF_EVEN, True) + zero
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
    return <int64_t>round_code(fmin(fmax(value, -limit), limit), numbers.rounding, numbers.rounding == HALF_EVEN)


cdef void requantize_exactly(const bits_t* tag, const Lines* lines, const Numbers* numbers) noexcept nogil:
    """Requantize 128-bit sums, one at a time, for windows whose sums a double cannot hold. Counts are doubles."""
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
