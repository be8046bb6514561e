# The steps whose loops permute lanes, and take the borders of a row themselves.

cdef inline Weighing weighing_of(const Step* step) noexcept nogil:
    return Weighing(step.scaled, step.numbers.reciprocal, step.numbers.root)


cdef void comb_box(
    const Worker* worker, const Step* step, Call* call, const Run* runs, const View* source, const View* target
) noexcept nogil:
    cdef Py_ssize_t taps[MAX_TAPS]
    cdef View inputs = source[0], outputs
    cdef Comb* comb = &call.details.comb
    view_runs(&outputs, target, runs)
    keep_rows_apart(&outputs)
    taps[0] = 0
    comb.taps, comb.tap_count = &taps[0], cross_taps(worker, step, runs, &inputs, taps, 1)
    comb.divisor = real_count(runs) if comb.counted else step.numbers.divisor
    issue_box(worker, call, &inputs, &outputs, &NO_VIEW)


cdef void comb_step(const Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    """Reduce the rows, and any axes outside them by taps."""
    cdef const Axis* columns = &worker.grid.axes[W]
    cdef Run runs[AXES]
    cdef Call call
    # The top rows of many planes go last, when the rest have brought them into the cache in order.
    cdef bint defers = step.numbers.near and target.extent[P] > 1 and worker.grid.axes[H].inner_start > 0
    cdef int turn
    begin_call(&call, worker, step)
    call.details.comb = Comb(
        NULL, 0, columns.kernel, columns.stride, columns.dilation, source.extent[C],
        worker.tile.origin[W] - window_start(columns, worker.tile.start[W]), source.extent[W], target.extent[W],
        weighing_of(step), 0, step.counts == BY_RUNS, step.numbers.near,
    )
    for turn in range(1 + defers):
        first_runs(worker.grid, &worker.tile, clipped_axes(step), target.extent, runs)
        while True:
            if turn == (defers and runs[H].clipped > 0):
                comb_box(worker, step, &call, runs, source, target)
            if not next_runs(worker.grid, &worker.tile, clipped_axes(step), runs):
                break


cdef void lay_planes(
    Lines* lines, const View* source, const View* target, Py_ssize_t source_plane, Py_ssize_t target_plane
) noexcept nogil:
    memset(lines, 0, sizeof(Lines))
    lines.data[SOURCE], lines.data[TARGET], lines.planes = source.data, target.data, target.extent[P]
    lines.plane[SOURCE], lines.plane[TARGET] = source_plane, target_plane


cdef void sheet_step(const Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    """Reduce whole planes. The step's table follows its taps, and starts with two fields of the `Sheet`."""
    cdef const Axis* columns = &worker.grid.axes[W]
    cdef const Py_ssize_t* taps = worker.program.taps + step.first_tap
    cdef const uint32_t* table = <const uint32_t*>(taps + step.tap_count)
    cdef int left = columns.before // columns.dilation
    cdef Call call
    begin_call(&call, worker, step)
    call.details.sheet = Sheet(
        taps, step.tap_count, table + 2, table[0], table[1], left, columns.kernel - 1 - left,
        columns.dilation * source.extent[C], weighing_of(step),
    )
    lay_planes(&call.lines, source, target, source.stride[P], target.stride[P])
    issue(worker, &call)


cdef void pluck_step(const Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    """Reduce whole planes. The step's table starts with four fields of the `Pluck`, and both planes' bytes."""
    cdef const uint32_t* table = <const uint32_t*>(worker.program.taps + step.first_tap)
    cdef Call call
    cdef Pluck* pluck = &call.details.pluck
    begin_call(&call, worker, step)
    pluck[0] = Pluck(table + 6, table[0], table[1], table[2], table[3], 0, weighing_of(step), step.numbers.near)
    if worker.threads <= step.prefetching_threads:
        pluck.prefetched = (ABREAST * pluck.bundle * table[4] - 1) // pluck.vectors + 1
    lay_planes(&call.lines, source, target, table[4], table[5])
    issue(worker, &call)
