# One plan and then another, on the same arrays.

cdef class TwoStages(Plan):
    """The second plan starts `offsets` bytes into its source and its target. If `in_place`, both are the output."""

    cdef Plan first, second
    cdef bint in_place
    cdef Py_ssize_t offsets[2]

    def __init__(self, Plan first not None, Plan second not None, bint in_place=False, offsets=(0, 0)):
        self.first, self.second, self.phases = first, second, first.phases + second.phases
        self.in_place, self.offsets = in_place, offsets
        self.scratch_bytes = max(first.scratch_bytes, second.scratch_bytes)
        self.shared_bytes = max(first.shared_bytes, second.shared_bytes)
        self.useful_threads = max(first.useful_threads, second.useful_threads)
        self.effort = first.effort + second.effort

    cdef int threads_for(self, int phase, int threads) noexcept nogil:
        if phase < self.first.phases:
            return self.first.threads_for(phase, threads)
        return self.second.threads_for(phase - self.first.phases, threads)

    cdef bint work(
        self, const uint8_t[::1] source, const uint8_t[::1] target, const uint8_t[::1] extra, Share* share
    ) noexcept nogil:
        if share.phase < self.first.phases:
            return self.first.work(source, target, extra, share)
        share.phase -= self.first.phases
        share.origin[SOURCE] = share.origin[TARGET if self.in_place else SOURCE] + self.offsets[SOURCE]
        share.origin[TARGET] += self.offsets[TARGET]
        if self.in_place:
            return self.second.work(target, target, extra, share)
        return self.second.work(source, target, extra, share)
