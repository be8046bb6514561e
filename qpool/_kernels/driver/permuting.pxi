# The steps whose loops permute lanes, and take the borders of a row themselves.

cdef inline Weighing weighing_of(const Step* step) noexcept nogil:
    return Weighing(step.scaled, step.numbers.reciprocal, step.numbers.root)


cdef void comb_step(const Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    """Reduce the rows, and any axes outside them by taps."""
    cdef const Axis* columns = &worker.grid.axes[W]
    cdef Py_ssize_t taps[MAX_TAPS]
    cdef View inputs, outputs
    cdef Run runs[AXES]
    cdef Call call
    cdef Comb* comb = &call.details.comb
    begin_call(&call, worker, step)
    comb[0] = Comb(
        &taps[0], 0, columns.kernel, columns.stride, columns.dilation, source.extent[C],
        worker.tile.origin[W] - window_start(columns, worker.tile.start[W]), source.extent[W], target.extent[W],
        weighing_of(step), 0, step.counts == BY_RUNS,
    )
    first_runs(worker.grid, &worker.tile, clipped_axes(step), target.extent, runs)
    while True:
        view_runs(&outputs, target, runs)
        keep_rows_apart(&outputs)
        inputs, taps[0] = source[0], 0
        comb.tap_count = cross_taps(worker, step, runs, &inputs, taps, 1)
        comb.divisor = real_count(runs) if comb.counted else step.numbers.divisor
        issue_box(worker, &call, &inputs, &outputs, &NO_VIEW)
        if not next_runs(worker.grid, &worker.tile, clipped_axes(step), runs):
            return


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
    memset(&call.lines, 0, sizeof(Lines))
    call.lines.data[SOURCE], call.lines.data[TARGET], call.lines.planes = source.data, target.data, target.extent[P]
    call.lines.plane[SOURCE], call.lines.plane[TARGET] = source.stride[P], target.stride[P]
    issue(worker, &call)
