# Turns float32 sums into means, for the loops whose divisors differ from lane to lane.

cdef inline void weigh_vectors(const Weighing* weighing, vec weights, int count, vec* totals) noexcept nogil:
    cdef int i
    if weighing.reciprocal:
        for i in range(count):
            totals[i] = multiply(F32, totals[i], weights)
    else:
        for i in range(count):
            totals[i] = divide_f32(totals[i], weights)
    if unlikely(weighing.root):
        for i in range(count):
            totals[i] = root_f32(totals[i])


cdef inline vec weigh_columns(vec columns, float rows, bint reciprocal) noexcept nogil:
    """Give the divisors of windows with so many real columns, or their reciprocals. A spare lane may have none."""
    columns = multiply(F32, combine(MAX, F32, columns, splat_f32(1)), splat_f32(rows))
    return divide_f32(splat_f32(1), columns) if reciprocal else columns
