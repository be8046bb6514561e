# For COMB, RAKE, SHEET and PLUCK, which read the window's size at run time and make vectors of several lines at once.

cdef struct Apart:
    # From one to the next of the vectors that are made at once.
    Py_ssize_t source, target


cdef struct OuterTaps:
    # The last `shared` of one line's taps are also the first of the next line's.
    const Py_ssize_t* first
    const Py_ssize_t* end_of_own
    Py_ssize_t shared


cdef Py_ssize_t count_shared_taps(const Comb* comb, Py_ssize_t step) noexcept nogil:
    """Count the last taps of a line that are also the first of the line `step` further on."""
    cdef Py_ssize_t own, tap
    for own in range(1, comb.tap_count):
        for tap in range(own, comb.tap_count):
            if comb.taps[tap] != comb.taps[tap - own] + step:
                break
        else:
            return comb.tap_count - own
    return 0


cdef inline OuterTaps outer_taps(const Comb* comb, Py_ssize_t shared) noexcept nogil:
    return OuterTaps(comb.taps, comb.taps + comb.tap_count - shared, shared)


cdef inline void store_abreast(char* target, Py_ssize_t apart, const vec* totals, Py_ssize_t size) noexcept nogil:
    cdef int i
    for i in range(ABREAST):
        store_leading(target, totals[i], size)
        target = <char*>opaque(target + apart)


cdef inline const char* prefetch_on(const char* start, Py_ssize_t size) noexcept nogil:
    """Prefetchers cannot follow several planes in a page, so the next few are fetched in order. Gives the end."""
    cdef Py_ssize_t at
    for at in range(0, size, 64):
        prefetch_far(start + at)
    return start + size
