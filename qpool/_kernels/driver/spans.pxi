# The steps whose loops are given a list of the windows along one axis.

cdef enum:
    # Measured: the bytes by which each should prefetch, if at all.
    SEGMENTS_LEAD = 5120
    POUR_LEAD = 3072


cdef void list_bins(Bins bins, Py_ssize_t origin, Py_ssize_t count, Py_ssize_t* first, Py_ssize_t* end) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        first[i] = bins.start - origin
        end[i] = first[i] + pass_bin(&bins)


cdef void issue_spans(
    const Worker* worker, const Step* step, Call* call, const View* source, const View* target
) noexcept nogil:
    """Issue a call for each group of windows along an undilated axis. Those of a SWEEP all touch one pivot."""
    cdef const Tile* tile = &worker.tile
    cdef int a = last_axis(step)
    cdef Py_ssize_t first[MAX_SPANS]
    cdef Py_ssize_t end[MAX_SPANS]
    cdef const Axis* axis = &worker.grid.axes[a]
    cdef bint binned = axis.adaptive and not axis.in_pieces
    cdef Py_ssize_t at = 0, start
    cdef View outputs = target[0]
    cdef Run run = Run(0, 0, 0, 0, 0, 0, 0)
    cdef Spans* spans = &call.details.spans
    spans.first, spans.end = &first[0], &end[0]
    spans.source_step, spans.target_step = source.stride[a], target.stride[a]
    outputs.extent[a] = 1
    if a == W and (call.kind == LIST or call.kind == SEGMENTS or step.even):  # An even POUR takes no longer line.
        keep_rows_apart(&outputs)
    while at < tile.extent[a]:
        outputs.data = target.data + at * target.stride[a]
        spans.count = spans.stride = 0
        if binned:
            spans.count = min(tile.extent[a] - at, MAX_SPANS)
            list_bins(bins_from(axis, tile.start[a] + at), tile.origin[a], spans.count, first, end)
            at += spans.count
        while at < tile.extent[a] and spans.count < MAX_SPANS and not spans.stride:
            if at == run.at + run.length:
                find_run(worker.grid, tile, a, at, &run)
            start = run.first + (at - run.at) * axis.stride
            if call.kind == SWEEP and spans.count and (start > end[0] or start < first[spans.count - 1]):
                break
            if step.even or call.kind == SEGMENTS and run.length >= LEAST_EVEN_SPANS:
                if spans.count:
                    break
                spans.stride = axis.stride
            first[spans.count], end[spans.count] = start, start + run.count
            spans.count += run.length if spans.stride else 1
            at += run.length if spans.stride else 1
        issue_box(worker, call, source, &outputs, &NO_VIEW)


cdef Py_ssize_t sweep_lead(const Axis* axis, int a, const View* source) noexcept nogil:
    """Give the offset of what the next call will read or, if a call takes several planes, the next tile."""
    cdef int outer
    for outer in range(a):
        if source.extent[outer] > 1:
            return source.extent[outer] * source.stride[outer]
    return ((axis.kernel // axis.stride + 1) * axis.stride + axis.kernel) * source.stride[a]


cdef void spans_step(const Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    """Reduce one axis (SWEEP, LIST, SEGMENTS)."""
    cdef int a = last_axis(step)
    cdef Call call
    begin_call(&call, worker, step)
    call.details.spans.divisor, call.details.spans.tap_count = step.numbers.divisor, 0
    call.details.spans.singly, call.details.spans.two_streams = step.singly, step.two_streams
    call.details.spans.row_pixels, call.details.spans.turns = step.row_pixels, step.turns
    call.details.spans.ahead = 0
    if worker.threads <= step.prefetching_threads:
        call.details.spans.ahead = sweep_lead(&worker.grid.axes[a], a, source) if step.kind == SWEEP else SEGMENTS_LEAD
    issue_spans(worker, step, &call, source, target)


cdef void hem_box(
    const Worker* worker, const Step* step, const Run* runs, const View* source, View* target
) noexcept nogil:
    """Reduce one clipped window in each row of a SLIDE, which must be its only pooled axis."""
    cdef Py_ssize_t end = runs[W].first + runs[W].count
    cdef Call call
    cdef Spans* spans = &call.details.spans
    begin_call(&call, worker, step)
    call.kind = SEGMENTS
    memset(spans, 0, sizeof(Spans))
    spans.first, spans.end, spans.count = &runs[W].first, &end, 1
    spans.divisor = divisor_of(worker.program, runs) if step.counts == BY_RUNS else step.numbers.divisor
    keep_rows_apart(target)
    issue_box(worker, &call, source, target, &NO_VIEW)


cdef inline void begin_spans(Call* call, const Worker* worker, const Step* step, Py_ssize_t lead) noexcept nogil:
    cdef Spans* spans = &call.details.spans
    begin_call(call, worker, step)
    spans.counted, spans.reciprocal, spans.root = step.counts == BY_RUNS, step.numbers.reciprocal, step.numbers.root
    spans.ahead = lead if worker.threads <= step.prefetching_threads else 0


cdef void boxed_spans_step(
    const Worker* worker, const Step* step, const View* source, const View* target
) noexcept nogil:
    """Reduce each box by spans along its last axis, and by taps along the others (DEAL, POUR, a LIST that divides)."""
    cdef int walked = POOLED & ~(1 << W) if step.counts == BY_RUNS else clipped_axes(step)
    cdef Py_ssize_t taps[MAX_TAPS]
    cdef View inputs, outputs
    cdef Run runs[AXES]
    cdef Call call
    cdef Spans* spans = &call.details.spans
    begin_spans(&call, worker, step, POUR_LEAD)
    spans.taps, spans.turns, spans.longest_gap = &taps[0], step.turns, step.longest_gap
    first_runs(worker.grid, &worker.tile, walked, target.extent, runs)
    while True:
        view_runs(&outputs, target, runs)
        inputs, taps[0] = source[0], 0
        spans.tap_count = cross_taps(worker, step, runs, &inputs, taps, 1)
        spans.divisor = real_count(runs) if spans.counted else step.numbers.divisor
        issue_spans(worker, step, &call, &inputs, &outputs)
        if not next_runs(worker.grid, &worker.tile, walked, runs):
            return


cdef void cascade_step(const Worker* worker, const Step* step, const View* source, const View* target) noexcept nogil:
    """Reduce the rows and the columns, both by spans."""
    cdef const Tile* tile = &worker.tile
    cdef Py_ssize_t first[MAX_SPANS]
    cdef Py_ssize_t end[MAX_SPANS]
    cdef Py_ssize_t at = 0, i
    cdef View outputs = target[0]
    cdef Run run
    cdef Call call
    cdef Spans* spans = &call.details.spans
    begin_spans(&call, worker, step, step.lead)
    spans.tap_count, spans.divisor = 0, 1 if spans.counted else step.numbers.divisor
    spans.row_first, spans.row_end, spans.band_rows = &first[0], &end[0], step.band_rows
    spans.source_pitch, spans.target_pitch, outputs.extent[H] = source.stride[H], target.stride[H], 1
    while at < tile.extent[H]:
        spans.row_count, outputs.data = min(tile.extent[H] - at, MAX_SPANS), target.data + at * target.stride[H]
        for i in range(spans.row_count):
            find_run(worker.grid, tile, H, at + i, &run)
            first[i], end[i] = run.first, run.first + run.count
        issue_spans(worker, step, &call, source, &outputs)
        at += spans.row_count
