# How many threads a run may use. libgomp's workers do not survive a fork, and a child that asks for them waits for
# ever, whichever library started them. So a forked child stays on one thread.

cdef long fork_generation = 0


cdef void note_fork_in_child() noexcept nogil:
    global fork_generation
    fork_generation += 1


pthread_atfork(NULL, NULL, note_fork_in_child)
# LLVM's OpenMP starts at its first use, even by a run on one thread, and a fork meanwhile leaves the child a lock that
# is held for ever. So start it here, where the GIL keeps forks out.
omp_get_num_procs()


cdef inline int thread_limit(bint automatic) noexcept nogil:
    if fork_generation:
        return 1
    return omp_get_max_threads() if automatic else INT_MAX


def note_earlier_fork():
    """Record a fork that came before this module was loaded."""
    note_fork_in_child()


def default_threads():
    """Give the number of threads that a large job with `threads=None` would use now."""
    return min(thread_limit(True), omp_get_num_procs())
