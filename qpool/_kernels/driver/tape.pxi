# Finding a tile's windows can take a tenth of a run, and most of a tiny one. So the calls that come of it are recorded
# once, with their addresses, and played back. A job of very many calls is not recorded.

cdef enum:
    MOST_CALLS = 512
    MOST_OFFSETS = 8192


cdef struct Track:
    # The calls of one unit of work, which end where the next track's begin.
    int first_call
    int owner  # The share whose scratch memory they use, if the plan has any.


cdef struct Tape:
    const Loops* loops
    bint watching  # For a NaN, which the recorded loops would drop.
    Py_ssize_t call_count, offset_count, track_count
    Call* calls    # NULL while the tape only counts.
    Py_ssize_t* offsets  # What the calls' details point to.
    Track* tracks


cdef Tape* blank_tape(const Tape* counted) noexcept nogil:
    """Allocate room for what was counted, and for a track that closes the last. Gives NULL if it is too much."""
    if counted.call_count > MOST_CALLS or counted.offset_count > MOST_OFFSETS:
        return NULL
    cdef Py_ssize_t size = counted.call_count * sizeof(Call) + counted.offset_count * sizeof(Py_ssize_t)
    cdef Tape* tape = <Tape*>PyMem_RawCalloc(1, sizeof(Tape) + size + (counted.track_count + 1) * sizeof(Track))
    if tape != NULL:
        tape.calls = <Call*>(tape + 1)
        tape.offsets = <Py_ssize_t*>(tape.calls + counted.call_count)
        tape.tracks = <Track*>(tape.offsets + counted.offset_count)
        tape.tracks[counted.track_count].first_call = counted.call_count
    return tape


cdef inline void begin_track(Tape* tape, int owner) noexcept nogil:
    if tape.calls != NULL:
        tape.tracks[tape.track_count] = Track(tape.call_count, owner)
    tape.track_count += 1


cdef const Py_ssize_t* keep_offsets(Tape* tape, const Py_ssize_t* offsets, Py_ssize_t count) noexcept nogil:
    tape.offset_count += count
    if tape.calls == NULL or count == 0:
        return NULL
    return <Py_ssize_t*>memcpy(tape.offsets + tape.offset_count - count, offsets, count * sizeof(Py_ssize_t))


cdef void record(Tape* tape, const Call* call) noexcept nogil:
    cdef Call kept = call[0]
    cdef Details* details = &kept.details
    cdef Py_ssize_t listed
    if call.kind <= PAIRS:
        details.fold.taps = keep_offsets(tape, details.fold.taps, details.fold.tap_count)
    elif call.kind <= RAKE:
        details.comb.taps = keep_offsets(tape, details.comb.taps, details.comb.tap_count)
    elif SWEEP <= call.kind <= SEGMENTS:
        listed = 1 if details.spans.stride else details.spans.count
        details.spans.taps = keep_offsets(tape, details.spans.taps, details.spans.tap_count)
        details.spans.first = keep_offsets(tape, details.spans.first, listed)
        details.spans.end = keep_offsets(tape, details.spans.end, listed)
    if tape.calls != NULL:
        tape.calls[tape.call_count] = kept
    tape.call_count += 1


cdef inline bint play_all(const Tape* tape) noexcept nogil:
    if tape.watching:
        take_nan_flag()
    return play(tape, 0, tape.call_count)


cdef inline bint play(const Tape* tape, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    """Make a range of the recorded calls. False if they met a NaN since the flag was last taken."""
    cdef Py_ssize_t i
    for i in range(first, end):
        perform(tape.loops, &tape.calls[i])
    return not (tape.watching and take_nan_flag())
