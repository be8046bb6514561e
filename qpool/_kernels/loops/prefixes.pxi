# Running totals along a row of narrow pixels, for TALLY and BRUSH. Lanes have 32 or 64 bits.
#
# A vector holds as many whole pixels as fit. In each round, every lane takes in one that is twice as far away.

cdef enum:
    MOST_ROUNDS = 4


cdef struct Doubling:
    vec orders[MOST_ROUNDS]
    vec ends            # Repeats the pixel at which the vector's totals end.
    int rounds
    Py_ssize_t pitch    # The bytes of its whole pixels.


cdef Doubling plan_doubling(Op op, int pixel_bytes, bint backwards) noexcept nogil:
    """A lane with none so far away takes in itself again or, in a sum, zero."""
    cdef int pixel = pixel_bytes // 4, whole = WORDS // pixel * pixel, channel = 0, i
    cdef vec order, spare = lane_numbers() if op < SUM else splat_i32(-1)
    cdef int32_t ends[WORDS]
    cdef Doubling doubling
    doubling.rounds, doubling.pitch = 0, 4 * whole
    for i in range(MOST_ROUNDS):
        order = add(I32, lane_numbers(), splat_i32(pixel << i if backwards else -(pixel << i)))
        doubling.orders[i] = choose(greater(U32, splat_i32(whole), order), order, spare)
        doubling.rounds += pixel << i < whole
    for i in range(WORDS):
        ends[i] = channel if backwards else whole - pixel + channel
        channel = channel + 1 if channel + 1 < pixel else 0
    doubling.ends = load(ends)
    return doubling


cdef inline vec run_on(Op op, Type lane, int rounds, const Doubling* doubling, vec v, vec* carry) noexcept nogil:
    """Give the totals up to each pixel of `v`. `carry` has those of the pixels before, and takes these in."""
    cdef vec earlier = carry[0], order
    cdef int i
    for i in range(rounds):
        order = doubling.orders[i]
        v = combine(op, lane, v, move_words(v, order) if op < SUM else move_words_or_zero(v, order))
    carry[0] = combine(op, lane, earlier, move_words(v, doubling.ends))
    return combine(op, lane, v, earlier)
