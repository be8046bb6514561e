# How a GLIDE turns its sums into means: of floats by weights, and of unsigned codes by exact division.

cdef enum:
    # The vectors of a row of results. Only these can differ in the number of real columns in their windows.
    FIRST, INNER, NEXT_TO_LAST, LAST, PLACES


cdef struct Weight:
    vec factor
    const Divisors* divisors  # For codes. NULL if no window is clipped.


cdef inline Py_ssize_t vector_at(int place, Py_ssize_t vectors) noexcept nogil:
    return place if place <= INNER else vectors - PLACES + place


cdef inline vec real_columns(const Reach* real, const Roll* roll, Py_ssize_t at) noexcept nogil:
    """Count them, in float32, for the windows around the vector at a position."""
    cdef vec columns = splat_i32(0), inside
    cdef int tap
    for tap in range(roll.kernel):
        inside = real_lanes(F32, real, at + (tap - roll.kernel // 2) * roll.channels)
        columns = add(F32, columns, both(inside, splat_f32(1)))
    return columns


cdef void weigh_windows(Reach real, Py_ssize_t vectors, const Roll* roll, Weight* weights) noexcept nogil:
    """Give the reciprocals of the divisors at each place, for windows of one real row, then of two, and so on."""
    cdef vec columns[2]
    cdef int place, half, rows
    if not roll.counted:
        for place in range(roll.height * PLACES):
            weights[place].factor = splat_f32(roll.scale)
        return
    for place in range(PLACES):
        columns[0] = columns[1] = splat_i32(0)
        for half in range(roll.stride):
            columns[half] = real_columns(&real, roll, (vector_at(place, vectors) * roll.stride + half) * WORDS)
        if roll.stride == 2:
            columns[0] = halve(SUM, F32, False, columns[0], columns[1])
        for rows in range(roll.height):
            weights[rows * PLACES + place].factor = weigh_columns(columns[0], rows + 1, True)


cdef inline Type lane_for(Type code) noexcept nogil:
    return I16 if code == U8 else I32


cdef Division count_windows(
    Type code, Reach real, Py_ssize_t vectors, const Roll* roll, Weight* weights, Divisors* divisors
) noexcept nogil:
    """The same for codes, with room for as many `divisors` as weights. Gives the division of whole windows."""
    cdef Type lane = lane_for(code)
    cdef Rounding rule = roll.division.rounding
    cdef Py_ssize_t reach = roll.kernel // 2 * roll.channels, at
    cdef int place, rows, i
    cdef bint clipped
    cdef vec columns
    cdef Division whole
    for i in range(roll.height * PLACES):
        weights[i].divisors = NULL
    for place in range(PLACES if roll.counted else 0):
        at = vector_at(place, vectors) * lanes_in(lane)
        clipped = at - reach < real.first or at + lanes_in(lane) + reach > real.end
        columns = nearest_integers(real_columns(&real, roll, at))
        if lane == I16:
            columns = halve(SUM, I16, False, columns, nearest_integers(real_columns(&real, roll, at + WORDS)))
        for rows in range(roll.height // 2 + 1, roll.height + clipped):
            i = (rows - 1) * PLACES + place
            divisors[i] = divisors_of(lane, code, rule, multiply_low(lane, columns, splat(lane, rows)))
            weights[i].divisors = &divisors[i]
    plan_division(&whole, 8 * size_of(lane), MULTIPLY_AND_SHIFT, code, roll.division, roll.division.count)
    return whole


cdef inline vec mean_codes(Type code, const Division* whole, const Divisors* divisors, vec sums) noexcept nogil:
    """They fill the first half of the vector. Whole windows have an odd count, and so no ties."""
    if unlikely(divisors != NULL):
        sums = divide_by_lane(lane_for(code), True, divisors, sums)
    else:
        sums = divide_vector(lane_for(code), SAME_BIAS, MULTIPLY_AND_SHIFT, sums, whole)
    return in_order(narrow(size_of(code), sums, sums))
