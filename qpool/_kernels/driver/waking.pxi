# When automatic threading asks for OpenMP's workers.
#
# They fall asleep a few milliseconds after a job, and waking them takes longer than a small job does. So they are asked
# for only once a spell of runs, with no pause in it, has had work enough to pay for that.
#
# A run waits for each worker, and one that has lost its core to another program keeps it waiting for milliseconds. So
# each calling thread keeps an account of the time that workers save and cost, and rests them when it is overdrawn.

cdef enum:
    PAUSE_NANOSECONDS = 1_000_000
    WAKING_EFFORT = 32          # Measured, in the units of `Plan.effort`.
    MOST_CREDIT = 8_000_000     # Nanoseconds. Workers that have been useful are forgiven a lost time slice ...
    MOST_DEBT = 2_000_000       # ... and any are forgiven waking up.
    REST_FOR_DEBT = 32          # Trying them again then takes a few hundredths of the time.
    LONGEST_REST = 500_000_000


cdef inline int64_t nanoseconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec * <int64_t>1_000_000_000 + now.tv_nsec


cdef inline bint is_worth_waking(Py_ssize_t effort) noexcept nogil:
    """Add a run that is about to start to this thread's spell."""
    spell.noted = nanoseconds()
    if spell.noted - spell.ended > PAUSE_NANOSECONDS:
        spell.effort = 0
    spell.effort += effort
    return spell.effort >= WAKING_EFFORT and spell.noted >= spell.rested


cdef inline void note_own_share(double others, int threads) noexcept nogil:
    """The calling thread has done its part of a phase, and the workers `others` times as much."""
    cdef int64_t now = nanoseconds()
    if others < 2 * threads - 1:  # With under half of its share done, it lost its own core, and its time says nothing.
        spell.credit += <int64_t>((now - spell.noted) * others)
    spell.noted = now


cdef inline void note_end_of_phase(bint waited) noexcept nogil:
    spell.ended = nanoseconds()
    spell.credit = min(spell.credit - waited * (spell.ended - spell.noted), MOST_CREDIT)
    spell.noted = spell.ended
    if spell.credit < -MOST_DEBT:
        spell.rested, spell.credit = spell.ended + min(-spell.credit * REST_FOR_DEBT, LONGEST_REST), 0
