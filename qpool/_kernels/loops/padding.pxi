# For the loops that take their own borders. Padding is read from somewhere, so that borders need no code of their own:
# a sum reads zeros, and an extreme reads the nearest real element again.

cdef char BLANK[LONGEST_BLANK + 4 * VECTOR_BYTES]  # Never written, so it takes no memory.


cdef struct Reach:
    # The positions along a row that are not padding.
    Py_ssize_t first, end


cdef inline Py_ssize_t real_taps(Py_ssize_t first, Py_ssize_t taps, Py_ssize_t size) noexcept nogil:
    return min(first + taps, size) - max(first, 0)


cdef inline bint is_real(Py_ssize_t position, Py_ssize_t size) noexcept nogil:
    return <size_t>position < <size_t>size


cdef inline vec real_lanes(Type lane, const Reach* real, Py_ssize_t at) noexcept nogil:
    """Give all ones in the lanes that are real, of the vector at a position."""
    cdef Py_ssize_t lanes = lanes_in(lane)
    return exclusive_or(
        leading_bytes(min(max(real.first - at, 0), lanes) * size_of(lane)),
        leading_bytes(min(max(real.end - at, 0), lanes) * size_of(lane)),
    )


cdef inline const char* row_or_padding(
    Op op, const char* source, Py_ssize_t step, Py_ssize_t position, Py_ssize_t size
) noexcept nogil:
    if op < SUM:
        return source + min(max(position, 0), size - 1) * step
    return source + position * step if is_real(position, size) else BLANK + VECTOR_BYTES
