# A plan bound to arrays and scratch memory, and the threads that run it.

cdef enum:
    # Between the scratch memory of two threads. Measured: a prefetcher that follows a long stride runs this far past
    # the end of a buffer, and by taking the neighbour's cache lines can cost all that a second thread gains.
    WIDEST_GAP = 65536


cdef const Loops* loops_in(capsule) except NULL:
    return <const Loops*>PyCapsule_GetPointer(capsule, "qpool.loops")


cdef class Plan:
    """Work for arrays of fixed shapes, strides and dtypes. Any number of bindings may share it."""

    cdef Py_ssize_t scratch_bytes, shared_bytes, useful_threads
    cdef Py_ssize_t effort  # The threads that it would keep busy, if it had tiles enough.
    cdef int phases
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
        """Do one share of a phase. False stops the run, for data that is not valid."""
        return True


@cython.final
cdef class Span:
    """Exports the bytes from a strided array's lowest address to its highest, and keeps the array alive."""

    cdef Py_buffer array
    cdef Py_ssize_t origin, size

    def __cinit__(self, array):
        cdef Py_ssize_t reach
        cdef int axis
        PyObject_GetBuffer(array, &self.array, PyBUF_STRIDES)
        self.size = self.array.itemsize
        for axis in range(self.array.ndim):
            reach = max(self.array.shape[axis] - 1, 0) * self.array.strides[axis]
            self.origin -= min(reach, 0)
            self.size += max(reach, -reach)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, <char*>self.array.buf - self.origin, self.size, self.array.readonly, flags)

    def __dealloc__(self):
        PyBuffer_Release(&self.array)


@cython.final
cdef class Binding:
    """Everything that a run needs, so that it neither plans nor allocates.

    A `plan` of None is for an empty result. `threads` of 0 follows OpenMP's limit.
    """

    cdef char apart[64]  # Every run changes the reference count, and other threads read what follows.
    cdef Plan plan
    cdef const uint8_t[::1] source, extra
    cdef uint8_t[::1] target
    cdef Py_ssize_t origin[3]
    cdef void* memory  # Holds the cursors, then what threads share, then the scratch memory of each.
    cdef Py_ssize_t gap
    cdef Cursor* cursors
    cdef Tape* tape
    cdef int most_threads
    cdef bint automatic, failed
    cdef PyThread_type_lock turn
    cdef long turn_generation
    cdef readonly object result

    def __cinit__(self, Plan plan, Py_ssize_t threads, result, source, target, extra=None):
        self.plan, self.result = plan, result
        if plan is None:
            return
        cdef Span span = Span(source)
        self.source, self.origin[SOURCE] = span, span.origin + plan.starts[0]
        span = Span(target)
        self.target, self.origin[TARGET] = span, span.origin + plan.starts[1]
        if extra is None:
            self.extra = self.source
        else:
            span = Span(extra)
            self.extra, self.origin[EXTRA] = span, span.origin
        self.automatic = threads == 0
        self.most_threads = 1
        if plan.useful_threads > 1 and threads != 1:
            self.most_threads = min(plan.useful_threads, threads or plan.useful_threads, omp_get_num_procs())
        self.gap = min(plan.scratch_bytes, WIDEST_GAP)
        cdef Py_ssize_t each = sizeof(Cursor) + plan.scratch_bytes + self.gap
        self.memory = PyMem_RawCalloc(1, plan.shared_bytes + self.most_threads * each - self.gap + ALIGNMENT)
        self.cursors = <Cursor*>(<char*>self.memory + (-<size_t>self.memory & (ALIGNMENT - 1)))
        self.turn, self.turn_generation = PyThread_allocate_lock(), fork_generation
        if self.memory == NULL or self.turn == NULL:
            raise MemoryError("no memory for a pooling operator's working space")

    def __dealloc__(self):
        PyMem_RawFree(self.memory)
        PyMem_RawFree(self.tape)
        if self.turn != NULL:
            PyThread_free_lock(self.turn)

    def rehearse(self):
        """Prepare for many runs, without touching the arrays. Returns the binding."""
        cdef int threads = min(self.most_threads, thread_limit(self.automatic))
        cdef Tape counted = Tape(NULL, False, 0, 0, 0, NULL, NULL, NULL)
        if self.plan is None or not self.plan.recordable or self.tape != NULL:
            return self
        self.record_phases(threads, &counted)
        self.tape = blank_tape(&counted)
        if self.tape != NULL:
            self.record_phases(threads, self.tape)
        return self

    cdef void record_phases(self, int threads, Tape* tape) noexcept nogil:
        cdef int phase, share, count
        for phase in range(self.plan.phases):
            count = self.plan.threads_for(phase, threads)
            for share in range(count):
                self.cursors[share].claimed = 0
                self.run_share(phase, share, count, tape)

    cpdef bint run(self) noexcept:
        """Compute the result, and return whether the data was valid."""
        cdef int phase, count, threads = self.most_threads
        cdef bint valid = True, chooses = threads > 1
        cdef int64_t start = 0
        if self.plan is None or self.plan.brief and self.tape != NULL and play_all(self.tape):
            return True
        if self.plan.brief:  # The GIL gives the turns.
            return self.run_phase(0, 1)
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
                threads = threads if is_worth_waking(self.plan.effort, self.automatic) else 1
                start = spell.noted
            if threads > 1:
                threads = min(threads, thread_limit(self.automatic))
            for phase in range(self.plan.phases):
                count = self.plan.threads_for(phase, threads)
                valid = valid and self.run_phase(phase, count)
                if chooses:
                    note_end_of_phase(count > 1 and valid)
            PyThread_release_lock(self.turn)
        if on_trial and valid:
            if threads > 1:
                self.plan.trial.note_shared(spell.noted - start)
            else:
                self.plan.trial.note_alone(spell.noted - start)
        return valid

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


@cython.auto_pickle(False)
cdef class Runner:
    """Gives operators their `run`, which as a Python method would take longer than a tiny job."""

    cdef public Binding _binding

    @cython.binding(False)
    @cython.always_allow_keywords(False)
    def run(self):
        """run($self, /)\n--\n\nPool what the bound input holds now, and return the bound output."""
        cdef Binding binding = self._binding
        if binding is None:
            raise self._not_set_up()
        binding.run()
        return binding.result


def address_of(array):
    """Give the address of an array's first element, several times faster than `array.ctypes.data`."""
    return <size_t>Span(array).array.buf
