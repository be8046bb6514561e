# OpenMP's workers fall asleep a few milliseconds after a job, and waking them takes longer than a small job does. So
# automatic threading asks for them only once a spell of runs, with no pause in it, has had work enough to pay for that.

cdef enum:
    PAUSE_NANOSECONDS = 1_000_000
    WAKING_EFFORT = 32  # Measured, in the units of `Plan.effort`.


cdef inline int64_t nanoseconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec * <int64_t>1_000_000_000 + now.tv_nsec


cdef inline bint is_worth_waking(Py_ssize_t effort) noexcept nogil:
    """Add a run that is about to start to this thread's spell."""
    if nanoseconds() - spell.ended > PAUSE_NANOSECONDS:
        spell.effort = 0
    spell.effort += effort
    return spell.effort >= WAKING_EFFORT


cdef inline void note_end_of_run() noexcept nogil:
    spell.ended = nanoseconds()
