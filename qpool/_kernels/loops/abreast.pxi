# What COMB and SHEET share. Both permute lanes, read the window's size at run time, and make several vectors at once.

cdef struct Apart:
    # From one to the next of the vectors that are made at once.
    Py_ssize_t source, target


cdef inline void store_abreast(char* target, Py_ssize_t apart, const vec* totals, Py_ssize_t size) noexcept nogil:
    cdef int i
    for i in range(ABREAST):
        store_leading(target, totals[i], size)
        target = <char*>opaque(target + apart)
