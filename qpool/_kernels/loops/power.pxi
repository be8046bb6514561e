# POWER: raises magnitudes to a positive power, in float64. These plain loops vectorise well, which `pow` does not.
# Their series are grouped so that few operations wait for each other.

cdef union Double:
    double value
    uint64_t bits


cdef extern from *:
    const uint64_t ONE_BITS "0x3ff0000000000000u"
    const uint64_t ROOT_OF_HALF_BITS "0x3fe6a09e667f3bcdu"
    const uint64_t FRACTION_BITS "0xfffffffffffffu"
    const double WHOLE_UNITS "0x1p52"  # Adding this leaves a number's nearest integer in the lowest bits.


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef Double number
    number.value = value
    return number.bits


cdef inline double double_of(uint64_t bits) noexcept nogil:
    cdef Double number
    number.bits = bits
    return number.value


cdef inline double rough_log2(double x) noexcept nogil:
    """Split x into a power of two and a factor near 1, whose logarithm is a series in (factor - 1) / (factor + 1)."""
    cdef uint64_t bits = bits_of(x * (WHOLE_UNITS if x < DBL_MIN else 1.0)) + (ONE_BITS - ROOT_OF_HALF_BITS)
    cdef double exponent = double_of(bits >> 52 | bits_of(WHOLE_UNITS)) - (WHOLE_UNITS + 1023)
    cdef double factor = double_of((bits & FRACTION_BITS) + ROOT_OF_HALF_BITS)
    cdef double ratio = (factor - 1) / (factor + 1), square = ratio * ratio, fourth = square * square
    cdef double series = (1 + square * (1 / 3.0)) + fourth * ((1 / 5.0 + square * (1 / 7.0)) + fourth * (1 / 9.0))
    return exponent - (52.0 if x < DBL_MIN else 0.0) + ratio * (2 / M_LN2) * series


cdef inline double rough_exp2(double y) noexcept nogil:
    """The whole part of y is applied as two factors, so that the result overflows and underflows as it should."""
    y = min(max(y, -1100.0), 1100.0)
    cdef double rounded = y + (WHOLE_UNITS + 2 * 1023), rest = (y - (rounded - (WHOLE_UNITS + 2 * 1023))) * M_LN2
    cdef uint64_t exponents = bits_of(rounded) & FRACTION_BITS
    cdef double square = rest * rest, fourth = square * square
    cdef double low = (1 + rest) + square * (1 / 2.0 + rest * (1 / 6.0))
    cdef double high = (1 / 24.0 + rest * (1 / 120.0)) + square * (1 / 720.0 + rest * (1 / 5040.0))
    cdef double series = low + fourth * (high + fourth * (1 / 40320.0))
    return series * double_of(exponents // 2 << 52) * double_of((exponents + 1) // 2 << 52)


cdef inline bint has_logarithm(double x) noexcept nogil:
    return (x > 0) & (x < INFINITY)


cdef inline void rough_powers(const real_t* source, double* target, Py_ssize_t length, double power) noexcept nogil:
    """Errs by under a billionth, times the power if that is over 1. Zero, infinity and NaN are their own powers."""
    cdef Py_ssize_t i
    cdef double x, result
    for i in range(length):
        x = fabs(source[i])
        result = power * rough_log2(x)
        target[i] = result if has_logarithm(x) else 0.0  # A result that underflows would be slow.
    for i in range(length):
        x, result = fabs(source[i]), rough_exp2(target[i])
        target[i] = result if has_logarithm(x) else x


cdef inline void whole_powers(const real_t* source, double* target, Py_ssize_t length, int power) noexcept nogil:
    """Requires a power under 16."""
    cdef Py_ssize_t i
    cdef double factor, result
    cdef int bit
    for i in range(length):
        factor, result = fabs(source[i]), 1
        for bit in range(4):
            result *= factor if power >> bit & 1 else 1.0
            factor *= factor
        target[i] = result


cdef void power_lines(const real_t* tag, const Lines* lines, double power, bint rough) noexcept nogil:
    """Requires distinct operands."""
    cdef Py_ssize_t plane, row, i, length = lines.length
    cdef const real_t* source
    cdef double* target
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source = <const real_t*>line_at(lines, SOURCE, plane, row)
            target = <double*>line_at(lines, TARGET, plane, row)
            if power < 16 and power == floor(power):
                whole_powers(source, target, length, <int>power)
            elif rough:
                rough_powers(source, target, length, power)
            else:
                for i in range(length):
                    target[i] = pow(fabs(source[i]), power)
