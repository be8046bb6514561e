# A plan with its scratch memory and its tape, and the threads that run it.

cdef enum:
    # Between the scratch memory of two threads. Measured: a prefetcher that follows a long stride runs this far past
    # the end of a buffer, and by taking the neighbour's cache lines can cost all that a second thread gains.
    WIDEST_GAP = 65536


cdef int usable_threads(Plan plan, Py_ssize_t threads) noexcept:
    if plan is None or plan.useful_threads <= 1 or threads == 1:
        return 1
    return min(plan.useful_threads, threads or plan.useful_threads, omp_get_num_procs())


@cython.final
@cython.no_gc  # So that a binding which is collected with a cycle hands it on whole.
cdef class Workspace:
    """All that a run needs, so that it neither plans nor allocates. It views the arrays of one binding at a time.

    A `plan` of None is for an empty result. `threads` of 0 follows OpenMP's limit. A result has the first of the
    `forms` or, if there are two, is a `pair` of arrays.
    """

    cdef char apart[64]  # Every call changes the reference count, and other threads read what follows.
    cdef Plan plan
    cdef const uint8_t[::1] source, extra
    cdef uint8_t[::1] target
    cdef Py_ssize_t origin[3]
    cdef void* memory  # Holds the cursors, then what threads share, then the scratch memory of each.
    cdef Cursor* cursors
    cdef Tape* tape
    cdef Py_ssize_t gap, size, threads
    cdef int most_threads
    cdef bint rehearsed, failed
    cdef PyThread_type_lock turn
    cdef long turn_generation
    cdef tuple forms
    cdef object pair
    cdef tuple key  # Under which it may be kept as a spare, while this is the current generation of them.
    cdef long generation

    def __cinit__(self, Plan plan, Py_ssize_t threads, tuple forms not None, pair):
        self.plan, self.threads, self.forms, self.pair = plan, threads, forms, pair
        self.most_threads = usable_threads(plan, threads)
        if plan is None:
            return
        self.gap = min(plan.scratch_bytes, WIDEST_GAP)
        cdef Py_ssize_t each = sizeof(Cursor) + plan.scratch_bytes + self.gap
        self.size = plan.shared_bytes + self.most_threads * each - self.gap + ALIGNMENT
        self.memory = PyMem_RawCalloc(1, self.size)
        self.cursors = <Cursor*>(<char*>self.memory + (-<size_t>self.memory & (ALIGNMENT - 1)))
        self.turn, self.turn_generation = PyThread_allocate_lock(), fork_generation
        if self.memory == NULL or self.turn == NULL:
            raise MemoryError("no memory for a pooling operator's working space")

    def __dealloc__(self):
        PyMem_RawFree(self.memory)
        PyMem_RawFree(self.tape)
        if self.turn != NULL:
            PyThread_free_lock(self.turn)

    cdef int view(self, cnp.ndarray source, cnp.ndarray target, cnp.ndarray extra) except -1:
        self.source = span_of(source, &self.origin[SOURCE])
        self.target = span_of(target, &self.origin[TARGET])
        if extra is not None:
            self.extra = span_of(extra, &self.origin[EXTRA])
        self.origin[SOURCE] += self.plan.starts[0]
        self.origin[TARGET] += self.plan.starts[1]
        return 0

    cdef int rehearse(self) except -1:
        """Record the calls of the loops. No other thread may have the workspace yet."""
        if self.plan is None or not self.plan.recordable or self.rehearsed:
            return 0
        cdef int threads = min(self.most_threads, thread_limit(self.threads == 0))
        cdef Tape counted = Tape(NULL, False, 0, 0, 0, NULL, NULL, NULL)
        cdef const uint8_t[::1] source = self.source
        cdef uint8_t[::1] target = self.target
        self.source, self.target = stand_in(SOURCE, source.shape[0]), stand_in(TARGET, target.shape[0])
        self.record_phases(threads, &counted)
        self.tape, self.rehearsed = blank_tape(&counted), True
        if self.tape != NULL:
            self.size += tape_bytes(&counted)
            self.record_phases(threads, self.tape)
        self.source, self.target = source, target
        return 0

    cdef void record_phases(self, int threads, Tape* tape) noexcept nogil:
        cdef int phase, share, count
        for phase in range(self.plan.phases):
            count = self.plan.threads_for(phase, threads)
            for share in range(count):
                self.cursors[share].claimed = 0
                self.run_share(phase, share, count, tape)

    cdef bint run(self) noexcept:
        """Compute the result, and return whether the data was valid."""
        cdef int threads = self.most_threads
        cdef bint valid, chooses = threads > 1
        cdef int64_t start = 0
        if self.plan is None:
            return True
        if self.plan.brief:  # The GIL gives the turns.
            return self.tape != NULL and play_all(self.tape, &self.source[0], &self.target[0]) or self.run_phase(0, 1)
        if self.turn_generation != fork_generation:
            # The thread whose turn it was at the fork does not exist in this process.
            PyThread_acquire_lock(self.turn, NOWAIT_LOCK)
            PyThread_release_lock(self.turn)
            self.turn_generation = fork_generation
        cdef bint on_trial = chooses and self.plan.trial is not None
        if on_trial and self.plan.trial.alone_for:
            threads = 1
        with nogil:
            PyThread_acquire_lock(self.turn, WAIT_LOCK)
            if chooses:
                threads = threads if is_worth_waking(self.plan.effort, self.threads == 0) else 1
                start = spell.noted
            if threads > 1:
                threads = min(threads, thread_limit(self.threads == 0))
            valid = self.run_phases(0, self.plan.phases, threads)
            if not valid and self.plan.fallback_phases:
                valid = self.run_phases(self.plan.phases, self.plan.fallback_phases, threads)
            PyThread_release_lock(self.turn)
        if on_trial and valid:
            if threads > 1:
                self.plan.trial.note_shared(spell.noted - start)
            else:
                self.plan.trial.note_alone(spell.noted - start)
        return valid

    cdef bint run_phases(self, int first, int count, int threads) noexcept nogil:
        cdef int phase, team
        cdef bint valid
        for phase in range(first, first + count):
            team = self.plan.threads_for(phase, threads)
            valid = self.run_phase(phase, team)
            if self.most_threads > 1:
                note_end_of_phase(team > 1 and valid)
            if not valid:
                return False
        return True

    cdef bint run_phase(self, int phase, int threads) noexcept nogil:
        cdef int share
        if threads == 1:
            return self.run_share(phase, 0, 1, NULL)
        for share in range(threads):
            self.cursors[share].claimed = 0
        for share in prange(threads, num_threads=threads, schedule="static"):
            if not self.run_share(phase, share, threads, NULL):
                self.failed = True
        if self.failed:
            self.failed = False
            return False
        return True

    cdef bint run_share(self, int phase, int number, int count, Tape* recorded) noexcept nogil:
        cdef Share share
        share.phase, share.number, share.count, share.fixed = phase, number, count, count == 1
        share.played, share.recorded = self.tape if recorded == NULL else NULL, recorded
        share.origin, share.cursors, share.helped, share.asked, share.units = self.origin, self.cursors, 0, 0, 0
        share.shared = <char*>(self.cursors + self.most_threads)
        share.scratch = share.shared + self.plan.shared_bytes + number * (self.plan.scratch_bytes + self.gap)
        cdef bint timed = number == 0 and count > 1 and recorded == NULL  # The first share is the caller's.
        if timed:
            note_start_of_share()
        cdef bint valid = self.plan.work(self.source, self.target, self.extra, &share)
        if timed:
            note_own_share(work_of_others(&share), count)
        return valid
