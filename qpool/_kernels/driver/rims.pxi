# A plan for the core of the windows, and one for each slab of those around it.

cdef enum:
    MOST_RIMS = 6  # Both ends of each pooled axis.


cdef struct Part:
    PyObject* plan
    Py_ssize_t offsets[2]  # Where it starts, in bytes into the source and the target.


cdef inline bint work_on(
    const Part* part, const uint8_t[::1] source, const uint8_t[::1] target, Share* share
) noexcept nogil:
    share.origin[SOURCE] += part.offsets[SOURCE]
    share.origin[TARGET] += part.offsets[TARGET]
    return (<Plan>part.plan).work(source, target, source, share)


cdef class RimmedPlan(Plan):
    """Takes (plan, offsets) for the core, and then for each rim. Every plan must have one phase.

    Their results lie apart, so no thread waits between them. The rims come first, in fixed shares, and threads then
    even out their work on the core. Only the core is recorded, and it keeps nothing in scratch memory between runs.
    """

    cdef object kept  # The plans, alive.
    cdef Part parts[MOST_RIMS + 1]
    cdef int count

    def __init__(self, parts):
        cdef Plan core = parts[0][0], plan
        self.kept, self.count, self.phases = parts, len(parts), 1
        self.useful_threads, self.effort, self.trial = core.useful_threads, core.effort, core.trial
        self.recordable = core.recordable
        for number, (plan, offsets) in enumerate(parts):
            self.parts[number].plan, self.parts[number].offsets = <PyObject*>plan, offsets
            self.scratch_bytes = max(self.scratch_bytes, plan.scratch_bytes)

    cdef bint work(
        self, const uint8_t[::1] source, const uint8_t[::1] target, const uint8_t[::1] extra, Share* share
    ) noexcept nogil:
        cdef Share own
        cdef int number
        for number in range(1, self.count if share.recorded == NULL else 0):
            own = share[0]
            own.played, own.fixed = NULL, True
            work_on(&self.parts[number], source, target, &own)
        return work_on(&self.parts[0], source, target, share)
