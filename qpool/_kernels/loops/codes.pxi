# Rounds blocks of reals to output codes. Float32 lanes make codes of 8 or 16 bits, and float64 lanes also of 32.

cdef struct Rule:
    bint to_even
    # Any other rule goes from the nearest integer by a step, which is one less where the excess is below a threshold.
    vec threshold, step
    vec mirror  # The sign bit, if negative values are rounded as their magnitudes are.


cdef struct Coding:
    Rule rule
    int size
    bint wild       # Reals may be too large for `magic_number`, and so are first held within limits.
    vec limits[2]
    vec shift       # From the bits of a rounded real to its code, which is moved down by half the range if unsigned.
    vec low, high   # The range of such codes, if they are of 8 or 16 bits ...
    vec sign        # ... and the bit that moves them back.


cdef inline Rule rule_of(Type real, Rounding rounding) noexcept nogil:
    cdef bint directed = rounding == FLOOR or rounding == TRUNC
    cdef Rule rule
    rule.to_even = rounding == HALF_EVEN or rounding >= FP32
    rule.threshold, rule.step = splat_real(real, 0 if directed else 0.5), splat_real(real, not directed)
    rule.mirror = splat_real(real, -0.0 if rounding == HALF_AWAY or rounding == TRUNC else 0.0)
    return rule


cdef inline void round_reals(Type real, const Rule* rule, int count, vec* values) noexcept nogil:
    """Leave each rounded value with `magic_number` added."""
    cdef vec nearest, sign, excess, step, magic = magic_number(real)
    cdef int j
    if rule.to_even:
        for j in range(count):
            values[j] = add(real, values[j], magic)
        return
    for j in range(count):
        nearest, sign = add(real, values[j], magic), both(values[j], rule.mirror)
        excess = exclusive_or(subtract(real, values[j], subtract(real, nearest, magic)), sign)
        step = subtract(real, rule.step, both(greater(real, rule.threshold, excess), splat_real(real, 1)))
        values[j] = add(real, nearest, exclusive_or(step, sign))


cdef inline void plan_coding(Type real, Type code, const Numbers* numbers, Coding* coding) noexcept nogil:
    """The mobile rules add the zero point after rounding."""
    cdef int64_t added = numbers.output_zero if numbers.rounding >= FP32 else 0
    cdef int32_t half = 0x80 if code == U8 else 0x8000 if code == U16 else 0
    cdef Type lane = I8 if code <= I8 else I16
    cdef double largest = numbers.input_scale * numbers.count * (0x100 if code <= I8 else 0x10000)
    coding.rule, coding.size = rule_of(real, numbers.rounding), size_of(code)
    coding.wild = code > I16 or largest > numbers.output_scale * (numbers.divisor or numbers.count) * 2.0 ** 21
    coding.limits[0], coding.limits[1] = splat_real(real, numbers.low - added), splat_real(real, numbers.high - added)
    coding.shift = splat_i32(<int32_t>(added - half))
    if real == F32:
        coding.shift = subtract(I32, coding.shift, magic_number(F32))
    coding.low, coding.high = splat(lane, <int32_t>(numbers.low - half)), splat(lane, <int32_t>(numbers.high - half))
    coding.sign = splat(lane, half)


cdef inline vec settle_codes(Type lane, const Coding* coding, vec codes) noexcept nogil:
    return exclusive_or(combine(MIN, lane, combine(MAX, lane, codes, coding.low), coding.high), coding.sign)


cdef inline void put_codes(Type real, const Coding* coding, vec* block, char* target) noexcept nogil:
    """A NaN, from a window with nothing left in it, gives an arbitrary code."""
    cdef int count = REAL_VECTORS * 4 // size_of(real), j
    if unlikely(coding.wild):
        for j in range(REAL_VECTORS):
            block[j] = combine(BARE_MIN, real, combine(BARE_MAX, real, block[j], coding.limits[0]), coding.limits[1])
    round_reals(real, &coding.rule, REAL_VECTORS, block)
    for j in range(count):
        if real == F64:
            block[j] = in_order(alternate(0, 4, block[2 * j], block[2 * j + 1]))
        block[j] = add(I32, block[j], coding.shift)
    if real == F64 and coding.size == 4:
        for j in range(count):
            store(target + j * VECTOR_BYTES, block[j])
        return
    for j in range(count // 2):
        block[j] = saturate(2, block[2 * j], block[2 * j + 1])
    if coding.size == 1:
        block[0] = settle_codes(I8, coding, twice_in_order(saturate(1, block[0], block[count // 2 - 1])))
        memcpy(target, &block[0], count * VECTOR_BYTES // 4)
    else:
        for j in range(count // 2):
            store(target + j * VECTOR_BYTES, settle_codes(I16, coding, in_order(block[j])))
