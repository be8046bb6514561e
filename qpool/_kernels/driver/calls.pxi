# Every call of a reduction's loops goes through here, so that it can be recorded and made later.

cdef union Details:
    Fold fold
    Comb comb
    Sheet sheet
    Pluck pluck
    Roll roll
    Spans spans
    Pick pick
    Numbers numbers


cdef struct Call:
    Kind kind
    Op op
    Type source, target
    Lines lines
    Details details


cdef inline void perform(const Loops* loops, const Call* call, const Lines* lines) noexcept nogil:
    if call.kind <= SLIDE:
        (loops.brush if call.details.fold.brushed else loops.fold)(call.op, call.source, lines, &call.details.fold)
    elif call.kind >= COPY:
        loops.map(call.kind, call.source, call.target, lines, &call.details.numbers)
    elif call.kind == SIFT:
        loops.sift(call.op, call.source, lines, &call.details.fold)
    elif call.kind == PAIRS:
        loops.pairs(call.op, call.source, lines, &call.details.fold)
    elif call.kind == COMB:
        loops.comb(call.op, call.source, lines, &call.details.comb)
    elif call.kind == RAKE:
        loops.rake(call.op, call.source, lines, &call.details.comb)
    elif call.kind == SHEET:
        loops.sheet(call.op, call.source, lines, &call.details.sheet)
    elif call.kind == PLUCK:
        loops.pluck(call.op, call.source, lines, &call.details.pluck)
    elif call.kind == GLIDE:
        loops.glide(call.op, call.source, lines, &call.details.roll)
    elif call.kind == ROLL:
        loops.roll(call.op, call.source, lines, &call.details.roll)
    elif call.kind == TALLY:
        loops.tally(call.source, call.target, lines, &call.details.roll)
    elif call.kind == SWEEP:
        loops.sweep(call.op, call.source, lines, &call.details.spans)
    elif call.kind == LIST:
        loops.list(call.op, call.source, lines, &call.details.spans)
    elif call.kind == DEAL:
        loops.deal(call.op, call.source, lines, &call.details.spans)
    elif call.kind == POUR:
        loops.pour(call.op, call.source, lines, &call.details.spans)
    elif call.kind == CASCADE:
        loops.cascade(call.op, call.source, lines, &call.details.spans)
    elif call.kind == SEGMENTS:
        loops.segments(call.op, call.source, lines, &call.details.spans)
    else:
        loops.pick(lines, &call.details.pick)
