# What every kind of plan tells a binding.

cdef const Loops* loops_in(capsule) except NULL:
    return <const Loops*>PyCapsule_GetPointer(capsule, "qpool.loops")


cdef class Plan:
    """Work for arrays of fixed shapes, strides and dtypes. Any number of bindings may share it."""

    cdef Py_ssize_t scratch_bytes, shared_bytes, useful_threads
    cdef Py_ssize_t effort  # The threads that it would keep busy, if it had tiles enough.
    cdef int phases
    cdef int fallback_phases  # These follow the others, and are run only if one of those fails.
    cdef bint brief       # One tile of a microsecond or two, which is not worth handing over the GIL for.
    cdef bint recordable  # Its calls of the loops are all that it does.
    # In the source and the target, the bytes from the first element to the one that the plan takes as first.
    cdef public (Py_ssize_t, Py_ssize_t) starts
    cdef readonly Trial trial  # None unless the plan is small. Runs change nothing else.

    def __init__(self, needs):
        self.scratch_bytes, self.shared_bytes = needs.scratch_bytes, needs.shared_bytes
        self.useful_threads, self.effort = needs.useful_threads, needs.effort
        self.phases = 1
        if self.useful_threads > 1 and self.effort < SMALL_EFFORT:
            self.trial = Trial()

    cdef int threads_for(self, int phase, int threads) noexcept nogil:
        return threads

    cdef bint work(
        self, const uint8_t[::1] source, const uint8_t[::1] target, const uint8_t[::1] extra, Share* share
    ) noexcept nogil:
        """Do one share of a phase. False stops the phases, for data that they cannot take."""
        return True
