# Prefetching for loops that read two adjoining rows side by side. Where those share a page, the hardware loses track of
# them and memory comes at under half its speed. So the loop asks for the rows that follow strictly in memory order, and
# into the first-level cache, so that its own loads never miss.
#
# That works only if no load is made just once a row: the hardware would follow its long stride, out of order.

cdef enum:
    # All measured, in bytes.
    SHORTEST_LED = 500  # The hardware follows shorter rows as one stream ...
    LONGEST_LED = 8192  # ... and longer ones as two.
    LEAD_MARGIN = 2048  # How far to stay ahead of the second row.


cdef struct Lead:
    # At `along` bytes into the first row, a loop prefetches one block at `ahead + rate * along`, and one `apart` on.
    Py_ssize_t ahead, rate, apart


cdef inline bint suits_lead(Py_ssize_t pitch, Py_ssize_t down, Py_ssize_t line) noexcept nogil:
    """The two rows are `pitch` apart. The loop reads `line` bytes of each, and then moves `down`."""
    return down == 2 * pitch and pitch - 64 < line and SHORTEST_LED <= pitch <= LONGEST_LED


cdef inline Lead lead_of(
    Py_ssize_t pitch, Py_ssize_t down, Py_ssize_t line, Py_ssize_t block, Py_ssize_t distance
) noexcept nogil:
    """Lead in order if that suits, and otherwise each row by itself, at a `distance`."""
    return Lead(pitch + LEAD_MARGIN, 2, block) if suits_lead(pitch, down, line) else Lead(distance, 1, pitch)


cdef inline void prefetch_in_order(const char* cursor, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t at
    cursor = opaque(cursor)
    for at in range(0, size, 64):
        prefetch(cursor + at)
        keep_order()


cdef inline void prefetch_both(const Lead* lead, const char* cursor, Py_ssize_t block) noexcept nogil:
    prefetch_in_order(cursor, block)
    prefetch_in_order(cursor + lead.apart, block)
