# The steps that reduce axes. Each finds the windows of the tile, and hands boxes of like ones to a loop.

cdef Py_ssize_t repeat_taps(Py_ssize_t* taps, Py_ssize_t count, Py_ssize_t repeats, Py_ssize_t step) noexcept nogil:
    """Repeat a list of offsets along one more axis, and give its new length."""
    cdef Py_ssize_t i, repeat, first
    for i in range(count):
        first = taps[i]
        for repeat in range(1, repeats):
            taps[repeat * count + i] = first + repeat * step
    return count * repeats


cdef inline void plain_fold(Fold* fold, const Py_ssize_t* taps, Py_ssize_t count) noexcept nogil:
    memset(fold, 0, sizeof(Fold))
    fold.taps, fold.tap_count, fold.skip, fold.scale = taps, count, 1, 1


cdef inline int last_axis(const Step* step) noexcept nogil:
    return W if step.axes >> W else H if step.axes >> H else D


cdef inline bint clips_all(const Step* step) noexcept nogil:
    return step.kind == FOLD or step.kind == SIFT


cdef inline int clipped_axes(const Step* step) noexcept nogil:
    return step.axes if clips_all(step) else step.axes & ~(1 << last_axis(step))


cdef inline Py_ssize_t cross_taps(
    const Worker* worker, const Step* step, const Run* runs, View* inputs, Py_ssize_t* taps, Py_ssize_t count
) noexcept nogil:
    """Repeat the taps along each clipped axis and give their number. `inputs` becomes a view of the first ones."""
    cdef const Axis* axes = &worker.grid.axes[0]
    cdef bint by_rows = step.pass_taps and not step.by_columns  # Either way, successive loads are from different rows.
    cdef int i, a
    for i in range(3):
        a = W - i if by_rows else D + i
        if clipped_axes(step) >> a & 1:
            count = repeat_taps(taps, count, runs[a].count, inputs.stride[a] * axes[a].dilation)
            inputs.data += runs[a].first * inputs.stride[a]
            inputs.stride[a] *= axes[a].stride
        else:
            inputs.data += runs[a].at * inputs.stride[a]
    return count


cdef void fold_box(
    const Worker* worker, const Step* step, Call* call, const Run* runs, const View* source, const View* target,
    const View* extra,
) noexcept nogil:
    """`extra` is a table of weights, or where a SIFT writes its totals, or NULL."""
    cdef const Axis* axes = &worker.grid.axes[0]
    cdef Py_ssize_t taps[MAX_TAPS]
    cdef Fold* fold = &call.details.fold
    cdef View inputs, outputs, extras
    cdef float divisor
    cdef int a
    view_runs(&outputs, target, runs)
    if step.hemmed and runs[W].real < axes[W].kernel:
        hem_box(worker, step, runs, source, &outputs)
        return
    inputs.data = source.data
    for a in range(AXES):
        inputs.stride[a] = source.stride[a]
    taps[0] = 0
    fold.taps, fold.tap_count = &taps[0], 1
    if not clips_all(step):
        fold.tap_count = step.tap_count
        memcpy(taps, worker.program.taps + step.first_tap, step.tap_count * sizeof(Py_ssize_t))
        inputs.data += (window_start(&axes[W], worker.tile.start[W]) - worker.tile.origin[W]) * source.stride[W]
        inputs.stride[W] *= step.skip
        inputs.stride[C] *= step.skip
    fold.tap_count = cross_taps(worker, step, runs, &inputs, taps, fold.tap_count)
    if step.by_columns:
        fold.height = fold.tap_count // runs[W].count if fold.tap_count > runs[W].count else 0
        fold.pass_taps = fold.height if step.pass_taps else 0
    else:
        fold.pass_taps = step.pass_taps if fold.tap_count > MOST_UNROLLED_TAPS else 0
    if extra != NULL:
        view_runs(&extras, extra, runs)
    elif step.scaled:
        divisor = divisor_of(worker.program, runs) if step.counts == BY_RUNS else step.numbers.divisor
        if step.counts == TABULATED:
            divisor = axes[D].kernel * axes[H].kernel * axes[W].kernel
        if step.numbers.reciprocal:
            fold.scale = <float>1 / divisor
        else:
            fold.divisor = divisor
    issue_box(worker, call, &inputs, &outputs, &NO_VIEW if extra == NULL else &extras)


cdef void fold_step(Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    """Reduce some axes with borders clipped (FOLD, SIFT), or rows too, with margins or hems (SLIDE, PAIRS)."""
    cdef const Axis* columns = &worker.grid.axes[W]
    cdef int walked = POOLED if step.counts == BY_RUNS else clipped_axes(step) | step.hemmed << W, turn
    # The left border goes last, when the rest has brought it into the cache. Short lines must stay in order.
    cdef bint defers = walked >> W and not step.gap and worker.tile.start[W] < columns.inner_start
    cdef bint tabulates = step.counts == TABULATED and not is_inner(worker.grid, &worker.tile)
    cdef View extra
    cdef Run runs[AXES]
    cdef Call call
    cdef Fold* fold = &call.details.fold
    begin_call(&call, worker, step)
    plain_fold(fold, NULL, 0)
    fold.skip, fold.paired, fold.spread, fold.root = step.skip, step.paired, step.spread, step.numbers.root
    fold.channels, fold.shift, fold.bypasses = worker.grid.axes[C].size, step.shift, step.bypasses
    fold.partial, fold.brushed, fold.permutes_bytes = step.partial, step.brushed, step.permutes_bytes
    fold.prefetches = worker.threads <= step.prefetching_threads
    if tabulates:
        tabulate_counts(worker, not step.brushed, &extra)
    elif step.kind == SIFT:
        call.op, fold.hole, extra = step.numbers.op, step.numbers.hole, target[0]
        pack_view(
            &extra, worker.scratch + step.masked, size_of(lane_of(call.op, step.source)), step.masked_gap,
            worker.loops.vector_bytes,
        )
    for turn in range(1 + defers):
        first_runs(worker.grid, &worker.tile, walked, target.extent, runs)
        while True:
            if turn == (defers and runs[W].clipped > 0):
                fold_box(worker, step, &call, runs, source, target, &extra if tabulates or step.kind == SIFT else NULL)
            if not next_runs(worker.grid, &worker.tile, walked, runs):
                break


cdef void roll_step(const Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    """Reduce windows that overlap (GLIDE, ROLL, TALLY). These loops take the borders themselves."""
    cdef const Axis* axes = &worker.grid.axes[0]
    cdef const Tile* tile = &worker.tile
    cdef bint two_axes = step.axes >> H & 1
    cdef Py_ssize_t stride = axes[W].stride if step.kind != TALLY else axes[H].stride if two_axes else 1, depth
    cdef Call call
    cdef Lines* lines = &call.lines
    begin_call(&call, worker, step)
    call.details.roll = Roll(
        axes[H].kernel if two_axes else 1, axes[W].kernel, stride, source.extent[C],
        tile.origin[W] - window_start(&axes[W], tile.start[W]), source.extent[W],
        tile.origin[H] - window_start(&axes[H], tile.start[H]) if two_axes else 0, source.extent[H],
        step.counts != UNIFORM, <float>1 / <float>(step.numbers.divisor or 1), step.numbers.root, NULL, step.relays,
        step.descends, step.direct, worker.scratch + step.ledger,
    )
    if step.scaled and step.target <= I16:
        call.details.roll.division = &step.numbers
    lines.planes, lines.rows, lines.length = target.extent[P], target.extent[H], target.extent[W]
    lines.plane[SOURCE], lines.plane[TARGET] = source.stride[P], target.stride[P]
    lines.row[SOURCE], lines.row[TARGET] = source.stride[H], target.stride[H]
    lines.step[SOURCE], lines.step[TARGET] = source.stride[W], target.stride[W]
    for depth in range(target.extent[D]):
        lines.data[SOURCE] = source.data + depth * source.stride[D]
        lines.data[TARGET] = target.data + depth * target.stride[D]
        issue(worker, &call)


cpdef Py_ssize_t tally_bytes(Py_ssize_t span) noexcept nogil:
    return 3 * tally_row_bytes(span)


cdef inline void flat_fold(Call* call, char* source, char* target, Py_ssize_t size) noexcept nogil:
    """Make a call, which has its type, a fold along one line of `size` bytes."""
    memset(&call.lines, 0, sizeof(Lines))
    call.kind = FOLD
    call.lines.data[SOURCE], call.lines.data[TARGET] = source, target
    call.lines.planes = call.lines.rows = 1
    call.lines.length = size // size_of(call.source)


cdef inline Py_ssize_t gap_of(const View* view) noexcept nogil:
    return view.stride[H] - view.extent[W] * view.stride[W]


cdef void fill_margins(const Worker* worker, const Step* step, const View* view) noexcept nogil:
    """Fill the gaps before, between and after the rows with the identity: a fold of no taps."""
    cdef Call call
    call.op, call.source = min(step.op, SUM), step.target
    flat_fold(&call, view.data, view.data - gap_of(view), gap_of(view))
    call.lines.rows = view.extent[P] * view.extent[D] * view.extent[H] + 1
    call.lines.row[TARGET] = view.stride[H]
    plain_fold(&call.details.fold, NULL, 0)
    issue(worker, &call)


cdef void ladder_step(const Worker* worker, const Step* step, const View* rows) noexcept nogil:
    """Reduce runs of neighbours in all the rows as one line, so that a long window needs only a few taps.

    The taps are relative to `rows`, and so may point into an earlier rung.
    """
    cdef Py_ssize_t gap = gap_of(rows), size = rows.extent[P] * rows.stride[P] + gap - step.reach
    cdef Call call
    begin_call(&call, worker, step)
    flat_fold(&call, rows.data - gap, worker.scratch + step.offset - gap, size)
    plain_fold(&call.details.fold, worker.program.taps + step.first_tap, step.tap_count)
    issue(worker, &call)


cdef void pick_step(const Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    cdef View rows = target[0]
    cdef Py_ssize_t pixel = source.stride[W]
    cdef Call call
    begin_call(&call, worker, step)
    call.details.pick = Pick(target.extent[W], pixel, pixel * (worker.grid.axes[W].stride // step.skip))
    keep_rows_apart(&rows)
    issue_box(worker, &call, source, &rows, &NO_VIEW)
