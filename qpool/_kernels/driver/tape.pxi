# Finding a tile's windows can take a tenth of a run, and most of a tiny one. So the calls that come of it are recorded
# once, and played back. A job of very many calls is not recorded.
#
# A tape serves any arrays of one form. It is recorded with each in a zone of addresses that no memory has, and so two
# bits of an address tell which array it is to move with. Scratch memory stays where it is, in the first zone.

cdef enum:
    MOST_CALLS = 512
    MOST_OFFSETS = 8192
    ZONE_BITS = 53  # Above any address that Linux gives unasked, and below the tags of aarch64.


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


cdef inline char* recorded_address(int operand) noexcept nogil:
    """Give the middle of an operand's zone, since a loop may be given an address before its array."""
    return <char*>(<size_t>(2 * operand + 3) << (ZONE_BITS - 1))


cdef inline Py_ssize_t tape_bytes(const Tape* counted) noexcept nogil:
    """Room for what was counted, and for a track that closes the last."""
    cdef Py_ssize_t size = counted.call_count * sizeof(Call) + counted.offset_count * sizeof(Py_ssize_t)
    return sizeof(Tape) + size + (counted.track_count + 1) * sizeof(Track)


cdef Tape* blank_tape(const Tape* counted) noexcept nogil:
    """Gives NULL if too much was counted."""
    if counted.call_count > MOST_CALLS or counted.offset_count > MOST_OFFSETS:
        return NULL
    cdef Tape* tape = <Tape*>PyMem_RawCalloc(1, tape_bytes(counted))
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
    if call.kind == CASCADE:
        details.spans.row_first = keep_offsets(tape, details.spans.row_first, details.spans.row_count)
        details.spans.row_end = keep_offsets(tape, details.spans.row_end, details.spans.row_count)
    if tape.calls != NULL:
        tape.calls[tape.call_count] = kept
    tape.call_count += 1


cdef inline bint play_all(const Tape* tape, const void* source, const void* target) noexcept nogil:
    if tape.watching:
        take_nan_flag()
    return play(tape, 0, tape.call_count, source, target)


cdef inline bint play(
    const Tape* tape, Py_ssize_t first, Py_ssize_t end, const void* source, const void* target
) noexcept nogil:
    """Make a range of the recorded calls. False if they met a NaN since the flag was last taken."""
    cdef size_t[4] moves = [
        0, <size_t>source - <size_t>recorded_address(SOURCE), <size_t>target - <size_t>recorded_address(TARGET), 0
    ]
    cdef Py_ssize_t i
    cdef size_t address
    cdef Lines lines
    cdef int operand
    for i in range(first, end):
        lines = tape.calls[i].lines
        for operand in range(3):
            address = <size_t>tape.calls[i].lines.data[operand]
            lines.data[operand] = <char*>(address + moves[address >> ZONE_BITS & 3])
        perform(tape.loops, &tape.calls[i], &lines)
    return not (tape.watching and take_nan_flag())
