# Whether a small job is better shared or done alone.
#
# Starting the workers and fetching what the caller's core holds take a microsecond or several, by the machine and by
# the moment. So a small plan's runs are timed both ways, and it goes without workers while they lose.

cdef enum:
    SMALL_EFFORT = 16  # In the units of `Plan.effort`.
    VERDICT = 16       # The lead in runs that decides.
    # Counts of runs. Several alone are needed for a fair time, since the first fetch what the workers' cores hold.
    SAMPLE = 4
    FIRST_SAMPLE_AFTER = 64
    SAMPLE_EVERY = 1024
    SHORTEST_BREAK = 64
    LONGEST_BREAK = 1024


@cython.final
@cython.auto_pickle(False)
cdef class Trial:
    """The record of one plan, which the GIL guards. Every run writes it, so it shares no cache line with the plan."""

    cdef char before[64]
    cdef readonly int alone_for  # The coming runs that are to do without workers.
    cdef int lead, next_break
    cdef int64_t shared_runs
    cdef int64_t alone           # The recent best time on one thread, or zero.
    cdef char after[64]

    cpdef void note_alone(self, int64_t time) noexcept:
        self.alone = min(time, self.alone + self.alone // 8) if self.alone else time
        self.alone_for = max(self.alone_for - 1, 0)

    cpdef void note_shared(self, int64_t time) noexcept:
        self.shared_runs += 1
        if self.alone:
            self.lead = min(self.lead + (1 if time < self.alone else -1), VERDICT)
        if self.lead == VERDICT:
            self.next_break = 0
        if self.lead == -VERDICT:
            self.alone_for = max(self.next_break, SHORTEST_BREAK)
            self.lead, self.next_break = 0, min(2 * self.alone_for, LONGEST_BREAK)
        elif self.shared_runs % SAMPLE_EVERY == FIRST_SAMPLE_AFTER:
            self.alone_for = SAMPLE
