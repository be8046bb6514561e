# Runs a list of steps on a tile, giving each its place to write.

cdef void map_step(Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    cdef int walked = POOLED if step.counts == BY_RUNS else 0
    cdef Kind kind = COPY if step.kind == GUARD else step.kind
    cdef Numbers numbers = step.numbers
    cdef View counts = NO_VIEW, inputs, outputs
    cdef Run runs[AXES]
    cdef Walk walk
    cdef bint more
    if step.counts == TABULATED:
        tabulate_counts(worker, False, &counts)
    elif step.counts == COUNTED:
        copy_axes(counts.extent, target.extent)
        pack_view(&counts, worker.scratch + worker.program.counts_offset, size_of(worker.program.count_type), 0, 1)
    first_runs(worker.grid, &worker.tile, walked, target.extent, runs)
    while True:
        view_runs(&inputs, source, runs)
        view_runs(&outputs, target, runs)
        if walked:
            numbers.count = real_count(runs)
            numbers.divisor = step.numbers.divisor or divisor_of(worker.program, runs)
        more = first_lines(&walk, &inputs, &outputs, &counts, kind <= SWAP and step.source != I128)
        while more:
            worker.loops.map(kind, step.source, step.target, &walk.lines, &numbers)
            more = next_lines(&walk)
        if not next_runs(worker.grid, &worker.tile, walked, runs):
            return


cdef inline bint may_overread(const Worker* worker, const View* view, const Step* guard) noexcept nogil:
    cdef Py_ssize_t above = guard.reach + view.stride[C], below = guard.reach_before
    cdef int a
    if not worker.program.dense:
        return False
    for a in range(AXES):
        above += max((view.extent[a] - 1) * view.stride[a], 0)
        below -= min((view.extent[a] - 1) * view.stride[a], 0)
    return above <= worker.source_end - view.data and below <= view.data - worker.source_start


cdef void run_steps(Worker* worker, const Step* steps, int count, View view, const View* destination) noexcept nogil:
    cdef const Step* step
    cdef View target
    cdef int i, a
    for i in range(count):
        step = &steps[i]
        if step.kind == GUARD and may_overread(worker, &view, step):
            continue
        if step.kind == LADDER:
            ladder_step(worker, step, &view)
            continue
        if step.offset < 0:
            target = destination[0]
        else:
            for a in range(AXES):
                target.extent[a] = worker.tile.extent[a] if step.axes >> a & 1 else view.extent[a]
            if step.kind == SLIDE:
                target.extent[W] = ((target.extent[W] - 1) * worker.grid.axes[W].stride >> step.halvings) + 1
            pack_view(&target, worker.scratch + step.offset, size_of(step.target), step.gap, worker.loops.vector_bytes)
        if step.kind <= PAIRS:
            fold_step(worker, step, &view, &target)
        elif step.kind == ROLL:
            roll_step(worker, step, &view, &target)
        elif step.kind == SWEEP:
            spans_step(worker, step, &view, &target)
        elif step.kind == SEGMENTS:
            segments_step(worker, step, &view, &target)
        elif step.kind == PICK:
            pick_step(worker, step, &view, &target)
        else:
            map_step(worker, step, &view, &target)
        if step.margins:
            fill_margins(worker, step, &target)
        view = target
