# Runs a list of steps on a tile, giving each its place to write.

cdef void map_step(Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    cdef View extra, inputs, outputs
    cdef Run runs[AXES]
    cdef Call call
    cdef Numbers* numbers = &call.details.numbers
    begin_call(&call, worker, step)
    numbers[0] = step.numbers
    if step.kind == GUARD:
        call.kind = COPY
    copy_axes(extra.extent, target.extent)
    if step.counts == TABULATED:
        tabulate_counts(worker, step.kind == DIVIDE, &extra)
    elif step.counts == COUNTED:
        pack_view(&extra, worker.scratch + worker.program.counts_offset, size_of(worker.program.count_type), 0, 1)
    elif step.masked >= 0:
        pack_view(&extra, worker.scratch + step.masked, size_of(step.source), 0, 1)
    if step.counts != BY_RUNS:
        issue_box(worker, &call, source, target, &NO_VIEW if step.counts == UNIFORM and step.masked < 0 else &extra)
        return
    first_runs(worker.grid, &worker.tile, POOLED, target.extent, runs)
    while True:
        view_runs(&inputs, source, runs)
        view_runs(&outputs, target, runs)
        numbers.count = real_count(runs)
        numbers.divisor = step.numbers.divisor or divisor_of(worker.program, runs)
        issue_box(worker, &call, &inputs, &outputs, &NO_VIEW)
        if not next_runs(worker.grid, &worker.tile, POOLED, runs):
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


cdef void run_steps(
    Worker* worker, const Step* steps, int count, const View* source, const View* destination
) noexcept nogil:
    cdef View buffers[2]
    cdef View* spare
    cdef const View* target
    cdef const Step* step
    cdef bint spared
    cdef int i, a
    for i in range(count):
        step = &steps[i]
        spared = step.kind == GUARD or step.optional and is_inner(worker.grid, &worker.tile)
        if spared and may_overread(worker, source, step):
            continue
        if step.kind == LADDER:
            ladder_step(worker, step, source)
            continue
        target = destination
        if step.offset >= 0:
            spare = &buffers[source == &buffers[0]]
            for a in range(AXES):
                spare.extent[a] = worker.tile.extent[a] if step.axes >> a & 1 else source.extent[a]
            if step.kind == SLIDE or step.kind == TALLY:
                spare.extent[W] = (spare.extent[W] - 1) * worker.grid.axes[W].stride // step.skip + 1
            pack_view(spare, worker.scratch + step.offset, size_of(step.target), step.gap, worker.loops.vector_bytes)
            target = spare
        if step.kind <= PAIRS:
            fold_step(worker, step, source, target)
        elif step.kind <= RAKE:
            comb_step(worker, step, source, target)
        elif step.kind == SHEET:
            sheet_step(worker, step, source, target)
        elif step.kind == PLUCK:
            pluck_step(worker, step, source, target)
        elif step.kind <= TALLY:
            roll_step(worker, step, source, target)
        elif step.kind == DEAL or step.kind == POUR or step.kind == LIST and step.scaled:
            boxed_spans_step(worker, step, source, target)
        elif step.kind == CASCADE:
            cascade_step(worker, step, source, target)
        elif step.kind <= SEGMENTS:
            spans_step(worker, step, source, target)
        elif step.kind == PICK:
            pick_step(worker, step, source, target)
        elif step.kind != SIFTED:
            map_step(worker, step, source, target)
        if step.margins:
            fill_margins(worker, step, target)
        source = target
