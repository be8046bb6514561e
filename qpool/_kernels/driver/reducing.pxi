# The steps that reduce axes. Each finds the windows of the tile, and hands boxes of like ones to a loop.

cdef inline Op chosen_op(const Worker* worker, const Step* step) noexcept nogil:
    if worker.careful and (step.op == BARE_MAX or step.op == BARE_MIN):
        return MAX if step.op == BARE_MAX else MIN
    return step.op


cdef Py_ssize_t spread_taps(Py_ssize_t* taps, Py_ssize_t count, Py_ssize_t repeats, Py_ssize_t step) noexcept nogil:
    """Repeat a list of offsets along one more axis, and give its new length."""
    cdef Py_ssize_t i, repeat, first
    for i in range(count):
        first = taps[i]
        for repeat in range(1, repeats):
            taps[repeat * count + i] = first + repeat * step
    return count * repeats


cdef void fold_step(Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    """Reduce some axes with borders clipped (FOLD), or the rows too, which must not need that (SLIDE, PAIRS)."""
    cdef const Grid* grid = worker.grid
    cdef const Tile* tile = &worker.tile
    cdef Py_ssize_t taps[MAX_TAPS]
    cdef Fold fold = Fold(
        &taps[0], 0, step.halvings, step.paired, 1, step.numbers.root, grid.axes[C].size, step.group, step.shift
    )
    cdef int a, clipped = step.axes if step.kind == FOLD else step.axes & ~(1 << W)
    cdef int walked = POOLED if step.counts == BY_RUNS else clipped
    cdef View table = NO_VIEW, inputs, outputs, weights
    cdef Run runs[AXES]
    cdef Walk walk
    cdef bint more
    if step.counts == TABULATED:
        tabulate_counts(worker, True, &table)
    first_runs(grid, tile, walked, target.extent, runs)
    while True:
        view_runs(&outputs, target, runs)
        view_runs(&weights, &table, runs)
        inputs = source[0]
        taps[0] = 0
        fold.tap_count = 1
        if step.kind != FOLD:
            fold.tap_count = step.tap_count
            memcpy(taps, worker.program.taps + step.first_tap, step.tap_count * sizeof(Py_ssize_t))
            inputs.data += (window_start(&grid.axes[W], tile.start[W]) - tile.origin[W]) * source.stride[W]
            inputs.stride[W] <<= step.halvings
            inputs.stride[C] <<= step.halvings
        for a in range(W, P, -1):
            if clipped >> a & 1:
                inputs.data += runs[a].first * source.stride[a]
                inputs.stride[a] *= grid.axes[a].stride
                fold.tap_count = spread_taps(
                    taps, fold.tap_count, runs[a].count, source.stride[a] * grid.axes[a].dilation
                )
            else:
                inputs.data += runs[a].at * source.stride[a]
        if step.scaled and step.counts != TABULATED:
            fold.scale = <float>1 / <float>(
                divisor_of(worker.program, runs) if step.counts == BY_RUNS else step.numbers.divisor
            )
        more = first_lines(&walk, &inputs, &outputs, &weights, False)
        while more:
            if step.kind == PAIRS:
                worker.loops.pairs(chosen_op(worker, step), step.source, &walk.lines, &fold)
            else:
                worker.loops.fold(chosen_op(worker, step), step.source, &walk.lines, &fold)
            more = next_lines(&walk)
        if not next_runs(grid, tile, walked, runs):
            return


cdef void roll_step(const Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    cdef const Axis* axes = &worker.grid.axes[0]
    cdef const Tile* tile = &worker.tile
    cdef Py_ssize_t depth, channels = axes[C].size, left = tile.origin[W] - window_start(&axes[W], tile.start[W])
    cdef bint counted = step.counts != UNIFORM
    cdef Py_ssize_t divisor = axes[W].kernel * axes[W].kernel if counted else step.numbers.divisor or 1
    cdef Roll roll = Roll(
        axes[W].kernel, 1 << step.halvings, channels, step.group, left * channels, (left + source.extent[W]) * channels,
        tile.origin[H] - window_start(&axes[H], tile.start[H]), source.extent[H],
        counted, <float>1 / <float>divisor, step.numbers.root,
    )
    cdef Lines lines
    lines.planes, lines.rows, lines.length = target.extent[P], target.extent[H], target.extent[W] * channels
    lines.plane[SOURCE], lines.plane[TARGET] = source.stride[P], target.stride[P]
    lines.row[SOURCE], lines.row[TARGET] = source.stride[H], target.stride[H]
    for depth in range(target.extent[D]):
        lines.data[SOURCE] = source.data + depth * source.stride[D] - roll.first * size_of(step.source)
        lines.data[TARGET] = target.data + depth * target.stride[D]
        worker.loops.roll(chosen_op(worker, step), step.source, &lines, &roll)


cdef void fold_flat(
    const Loops* loops, Op op, Type type, char* source, char* target, Py_ssize_t length, const Py_ssize_t* taps,
    Py_ssize_t tap_count,
) noexcept nogil:
    cdef Fold fold = Fold(taps, tap_count, 0, False, 1, False, 1, tap_count, Shift(0, 0, 0))
    cdef Lines lines
    memset(&lines, 0, sizeof(Lines))
    lines.data[SOURCE], lines.data[TARGET] = source, target
    lines.step[SOURCE] = lines.step[TARGET] = size_of(type)
    lines.planes = lines.rows = 1
    lines.length = length
    loops.fold(op, type, &lines, &fold)


cdef inline Py_ssize_t gap_of(const View* view) noexcept nogil:
    return view.stride[H] - view.extent[W] * view.stride[W]


cdef void fill_margins(const Worker* worker, const Step* step, const View* view) noexcept nogil:
    """Fill the gaps before, between and after the rows with the identity: a fold of no taps."""
    cdef Fold fold = Fold(NULL, 0, 0, False, 1, False, 1, 0, Shift(0, 0, 0))
    cdef Lines lines
    memset(&lines, 0, sizeof(Lines))
    lines.data[SOURCE] = lines.data[TARGET] = view.data - gap_of(view)
    lines.row[TARGET] = view.stride[H]
    lines.step[TARGET] = size_of(step.target)
    lines.planes = 1
    lines.rows = view.extent[P] * view.extent[D] * view.extent[H] + 1
    lines.length = gap_of(view) // size_of(step.target)
    worker.loops.fold(step.op if step.op < SUM else SUM, step.target, &lines, &fold)


cdef void ladder_step(const Worker* worker, const Step* step, const View* rows) noexcept nogil:
    """Reduce runs of neighbours in all the rows as one line, so that a long window needs only a few taps.

    The taps are relative to `rows`, and so may point into an earlier rung.
    """
    cdef Py_ssize_t gap = gap_of(rows), size = rows.extent[P] * rows.stride[P] + gap - step.reach
    fold_flat(
        worker.loops, chosen_op(worker, step), step.source, rows.data - gap, worker.scratch + step.offset - gap,
        size // size_of(step.source), worker.program.taps + step.first_tap, step.tap_count,
    )


cdef void spans_step(const Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    """Reduce one undilated axis, for groups of windows that touch one pivot (SWEEP), or for any group (SEGMENTS)."""
    cdef const Tile* tile = &worker.tile
    cdef int a = W if step.axes >> W else H if step.axes >> H else D
    cdef Py_ssize_t first[MAX_SPANS]
    cdef Py_ssize_t end[MAX_SPANS]
    cdef Spans spans = Spans(&first[0], &end[0], 0, source.stride[a], target.stride[a])
    cdef Py_ssize_t at = 0, start
    cdef View outputs = target[0]
    cdef Op op = chosen_op(worker, step)
    cdef Run run = Run(0, 0, 0, 0, 0, 0, 0)
    cdef Walk walk
    cdef bint more
    outputs.extent[a] = 1
    while at < tile.extent[a]:
        outputs.data = target.data + at * target.stride[a]
        spans.count = 0
        while at < tile.extent[a] and spans.count < MAX_SPANS:
            if at == run.at + run.length:
                find_run(worker.grid, tile, a, at, &run)
            start = run.first + (at - run.at) * worker.grid.axes[a].stride
            if step.kind == SWEEP and spans.count and (start > end[0] or start < first[spans.count - 1]):
                break
            first[spans.count] = start
            end[spans.count] = start + run.count
            spans.count += 1
            at += 1
        more = first_lines(&walk, source, &outputs, &NO_VIEW, False)
        while more:
            if step.kind == SWEEP:
                worker.loops.sweep(op, step.source, &walk.lines, &spans)
            else:
                worker.loops.segments(op, step.source, &walk.lines, &spans)
            more = next_lines(&walk)


cdef void segments_step(const Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    cdef View vectors = target[0], rows = source[0]
    cdef int size = worker.loops.vector_bytes
    pack_view(&vectors, target.data, size, 0, 1)
    rows.stride[C] = 0  # Keeps rows from being joined into one line.
    vectors.stride[C] = 0
    spans_step(worker, step, &rows, &vectors)
    worker.loops.collapse(
        chosen_op(worker, step) if step.op < SUM else SUM, step.target, target.data,
        vectors.extent[P] * vectors.stride[P] // size,
    )


cdef void pick_step(const Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    cdef View rows = target[0]
    cdef Py_ssize_t pixel = source.stride[W]
    cdef Walk walk
    cdef bint more
    rows.extent[W] = 1
    rows.stride[C] = 0  # Keeps rows from being joined into one line.
    more = first_lines(&walk, source, &rows, &NO_VIEW, False)
    while more:
        worker.loops.pick(&walk.lines, target.extent[W], pixel, pixel * (worker.grid.axes[W].stride >> step.halvings))
        more = next_lines(&walk)
