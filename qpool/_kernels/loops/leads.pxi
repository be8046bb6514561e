# Prefetching for loops that read two adjoining rows side by side. Where those share a page, the hardware loses track of
# them and memory comes at under half its speed. So the loop asks for the rows that follow strictly in memory order, and
# into the first-level cache, so that its own loads never miss.
#
# Measured: that works best if no load is made just once a row, as it is for a last vector outside the loop.

cdef enum:
    # All measured, in bytes.
    SHORTEST_LED = 500  # The hardware follows shorter rows as one stream ...
    LONGEST_LED = 8192  # ... and longer ones as two.
    LEAD_MARGIN = 2048  # How far to stay ahead of the second row.


cdef inline bint suits_lead(Py_ssize_t pitch, Py_ssize_t down, Py_ssize_t line) noexcept nogil:
    """The two rows are `pitch` apart. The loop reads `line` bytes of each, and then moves `down`."""
    return down == 2 * pitch and pitch - 64 < line and SHORTEST_LED <= pitch <= LONGEST_LED


cdef inline void lead_rows(const char* second, Py_ssize_t along, Py_ssize_t size) noexcept nogil:
    """Prefetch for a step that reads `size` bytes of each row, at `second` in the second.

    That is `along` bytes from the row's start. The cursor covers both rows, so it moves twice as fast.
    """
    cdef const char* cursor = opaque(second + along + LEAD_MARGIN)
    cdef Py_ssize_t at
    for at in range(0, 2 * size, 64):
        prefetch(cursor + at)
        keep_order()
