# Brings a tile's input into the cache by reading it in order, for loops whose own order the prefetchers cannot follow.
# Requires a dense input with no negative stride.

cdef void fetch_tile(const Worker* worker, View view) noexcept nogil:
    """Where tiles share out the channels of a pixel, the first fetches for all of them."""
    cdef Py_ssize_t size = worker.program.fetched_size
    if view.stride[C] == size:
        view.extent[C] = 0 if worker.tile.start[C] else worker.grid.axes[C].size
    fetch_runs(view, size, worker.program.fetches_halves)


cdef inline void fetch_run(const char* run, Py_ssize_t size, bint halves) noexcept nogil:
    cdef Py_ssize_t half = size // 128 * 64 if halves else 0, at
    for at in range(0, half, 64):
        touch(run + at)
        touch(run + half + at)
    for at in range(2 * half, size, 64):
        touch(run + at)


cdef void fetch_runs(View view, Py_ssize_t size, bint halves) noexcept nogil:
    """Read each cache line of a run of `size` bytes at every position of a view."""
    cdef Py_ssize_t count
    cdef int a, outer = -1
    for a in range(AXES):
        count = view.extent[a]
        if count <= 0:
            return
        if count > 1 and view.stride[a] <= 2 * size + 64:  # Runs that are close together become one.
            view.extent[a] = 1
            fetch_runs(view, size + (count - 1) * view.stride[a], halves)
            return
        if count > 1 and (outer < 0 or view.stride[a] > view.stride[outer]):
            outer = a
    if outer < 0:
        fetch_run(view.data, size, halves)
        return
    count, view.extent[outer] = view.extent[outer], 1
    for _ in range(count):
        fetch_runs(view, size, halves)
        view.data += view.stride[outer]
