# One plan from the input to the output, and then another from the output to itself.

cdef class TwoStages(Plan):
    cdef Plan first, second

    def __init__(self, Plan first not None, Plan second not None):
        self.first, self.second, self.phases = first, second, first.phases + second.phases
        self.scratch_bytes = max(first.scratch_bytes, second.scratch_bytes)
        self.shared_bytes = max(first.shared_bytes, second.shared_bytes)
        self.useful_threads = max(first.useful_threads, second.useful_threads)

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
        share.origin[SOURCE] = share.origin[TARGET]
        return self.second.work(target, target, extra, share)
