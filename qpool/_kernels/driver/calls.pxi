# Every call of a reduction's loops goes through here. A brief job takes longer to walk than to compute, so its calls
# can be recorded once on a tape, with their addresses, and then played back.

cdef enum:
    TAPE_CALLS = 48
    TAPE_OFFSETS = 1024


cdef union Details:
    Fold fold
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


cdef struct Tape:
    const Loops* loops
    bint watching  # For a NaN, which the recorded loops would drop.
    bint full
    int call_count, offset_count
    Call calls[TAPE_CALLS]
    Py_ssize_t offsets[TAPE_OFFSETS]  # What the calls' details point to.


cdef inline void perform(const Loops* loops, const Call* call) noexcept nogil:
    if call.kind <= SLIDE:
        loops.fold(call.op, call.source, &call.lines, &call.details.fold)
    elif call.kind >= COPY:
        loops.map(call.kind, call.source, call.target, &call.lines, &call.details.numbers)
    elif call.kind == PAIRS:
        loops.pairs(call.op, call.source, &call.lines, &call.details.fold)
    elif call.kind == GLIDE:
        loops.glide(call.op, call.source, &call.lines, &call.details.roll)
    elif call.kind == ROLL:
        loops.roll(call.op, call.source, &call.lines, &call.details.roll)
    elif call.kind == SWEEP:
        loops.sweep(call.op, call.source, &call.lines, &call.details.spans)
    elif call.kind == SEGMENTS:
        loops.segments(call.op, call.source, &call.lines, &call.details.spans)
    else:
        loops.pick(&call.lines, &call.details.pick)


cdef const Py_ssize_t* keep_offsets(Tape* tape, const Py_ssize_t* offsets, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t* kept = tape.offsets + tape.offset_count
    tape.full |= tape.offset_count + count > TAPE_OFFSETS
    if count and not tape.full:
        memcpy(kept, offsets, count * sizeof(Py_ssize_t))
        tape.offset_count += count
    return kept


cdef void record(Tape* tape, const Call* call) noexcept nogil:
    cdef Details* details
    tape.full |= tape.call_count == TAPE_CALLS
    if tape.full:
        return
    tape.calls[tape.call_count] = call[0]
    details = &tape.calls[tape.call_count].details
    tape.call_count += 1
    if call.kind <= PAIRS:
        details.fold.taps = keep_offsets(tape, details.fold.taps, details.fold.tap_count)
    elif call.kind == SWEEP or call.kind == SEGMENTS:
        details.spans.first = keep_offsets(tape, details.spans.first, details.spans.count)
        details.spans.end = keep_offsets(tape, details.spans.end, details.spans.count)


cdef inline bint play(const Tape* tape) noexcept nogil:
    """Make the recorded calls. False if they met a NaN, and so may be wrong."""
    cdef int i
    if tape.watching:
        take_nan_flag()
    for i in range(tape.call_count):
        perform(tape.loops, &tape.calls[i])
    return not (tape.watching and take_nan_flag())
