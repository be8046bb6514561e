# When a run asks for OpenMP's workers.
#
# They fall asleep a few milliseconds after a job, and waking them takes longer than a small job does. So automatic
# threading asks for them only once a spell of runs, with no pause in it, has had work enough to pay for that.
#
# A run waits for each worker, and one that has lost its core to another program keeps it waiting for milliseconds. So
# each calling thread keeps an account of the time that workers save and cost, and rests them when it is overdrawn.
# An explicit thread count heeds that only if they stall every run, as when two threads share one core.

cdef enum:
    PAUSE_NANOSECONDS = 1_000_000
    WAKING_EFFORT = 32          # Measured, in the units of `Plan.effort`.
    MOST_CREDIT = 8_000_000     # Nanoseconds. Workers that have been useful are forgiven a lost time slice ...
    MOST_DEBT = 2_000_000       # ... and any are forgiven waking up.
    REST_FOR_DEBT = 32          # Trying them again then takes a few hundredths of the time.
    LONGEST_REST = 500_000_000
    STEADY_STALLS = 8           # Phases in a row that waited twice as long as their work would have taken one thread.


cdef inline int64_t nanoseconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec * <int64_t>1_000_000_000 + now.tv_nsec


cdef inline int64_t lap() noexcept nogil:
    """Give the time since the last call."""
    cdef int64_t before = spell.noted
    spell.noted = nanoseconds()
    return spell.noted - before


cdef inline bint is_worth_waking(Py_ssize_t effort, bint automatic) noexcept nogil:
    """Add a run that is about to start to this thread's spell."""
    if lap() > PAUSE_NANOSECONDS:
        spell.effort = 0
    spell.effort += effort
    if automatic:
        return spell.effort >= WAKING_EFFORT and spell.noted >= spell.rested
    return spell.stalls < STEADY_STALLS or spell.noted >= spell.rested


cdef inline void note_start_of_share() noexcept nogil:
    """Starting the workers is a cost too. Where cores are far apart, it can be more than a small job gains."""
    spell.cost = lap()


cdef inline void note_own_share(double others, int threads) noexcept nogil:
    """The calling thread has done its part of a phase, and the workers `others` times as much."""
    cdef int64_t taken = lap()
    spell.alone = <int64_t>(taken * (1 + others))
    if others < 2 * threads - 1:  # With under half of its share done, it lost its own core, and its time says nothing.
        spell.credit += spell.alone - taken


cdef inline void note_end_of_phase(bint shared) noexcept nogil:
    cdef int64_t cost = spell.cost + lap()
    if not shared:
        return
    spell.stalls = spell.stalls + 1 if cost > 2 * spell.alone else 0
    spell.credit = min(spell.credit - cost, MOST_CREDIT)
    if spell.credit < -MOST_DEBT:
        spell.rested, spell.credit = spell.noted + min(-spell.credit * REST_FOR_DEBT, LONGEST_REST), 0
