# Exact means of 8- and 16-bit codes, where each lane may have a count of its own.
#
# As in divide.pxi, signed codes are moved up by half their range, and a rounding rule is a bias. Lanes have 32 bits, in
# which sums must be signed numbers, or else 16 bits, for unsigned bytes with counts of 2 to 64.

cdef struct Divisors:
    vec count, reciprocal, bias
    vec negative_bias   # What a negative sum adds to that.
    vec parity          # One, where a tie goes to the even code.


cdef inline vec nearest_integers(vec floats) noexcept nogil:
    return subtract(I32, add(F32, floats, magic_number(F32)), magic_number(F32))


cdef inline vec reciprocals_of(Type lane, vec counts) noexcept nogil:
    """Give float32, or else 16-bit fractions that are a little too large."""
    cdef vec halves[2]
    cdef int half
    if lane == I32:
        return divide_f32(splat_f32(1), floats_from_i32(counts))
    for half in range(2):
        halves[half] = floats_from_i32(interleave(half, 2, counts, splat_i32(0)))
        halves[half] = nearest_integers(divide_f32(splat_f32(65536), halves[half]))
    return add(I16, halve(SUM, I16, False, halves[0], halves[1]), splat(I16, 1))


cdef inline Divisors divisors_of(Type lane, Type code, Rounding rule, vec counts) noexcept nogil:
    cdef vec zero = splat_i32(0), one = splat(lane, 1), even = exclusive_or(both(counts, one), one)
    cdef Divisors divisors = Divisors(counts, reciprocals_of(lane, counts), zero, zero, zero)
    if rule != FLOOR and rule != TRUNC:
        divisors.bias = shift_right(lane, False, counts, 1)
    if code & 1:
        divisors.bias = add(lane, divisors.bias, shift_left(lane, counts, 8 * size_of(code) - 1))
    if rule == HALF_EVEN:
        divisors.parity = even
    elif rule == HALF_AWAY:
        divisors.negative_bias = subtract(lane, zero, even)
    elif rule == TRUNC:
        divisors.negative_bias = subtract(lane, counts, one)
    return divisors


cdef inline bint has_ties(Type code, Rounding rule, int32_t count) noexcept nogil:
    """Whether the bias depends on the sum."""
    return count % 2 == 0 if rule == HALF_EVEN else code & 1 and (rule == HALF_AWAY or rule == TRUNC)


cdef inline vec divide_by_lane(Type lane, bint ties, const Divisors* divisors, vec sums) noexcept nogil:
    """A product with the reciprocal gives the floor or one more, and the remainder tells which."""
    cdef vec dividend = add(lane, sums, divisors.bias), estimate, remainder
    if ties and lane == I32:
        dividend = add(I32, dividend, both(shift_right(I32, True, sums, 31), divisors.negative_bias))
    if lane == I32:
        estimate = nearest_integers(multiply(F32, floats_from_i32(dividend), divisors.reciprocal))
    else:
        estimate = multiply_high(I16, dividend, divisors.reciprocal)
    remainder = subtract(lane, dividend, multiply_low(lane, estimate, divisors.count))
    if ties:
        remainder = subtract(lane, remainder, both(estimate, divisors.parity))
    return add(lane, estimate, shift_right(lane, True, remainder, 8 * size_of(lane) - 1))
