# A tile is computed by a list of steps, each of which reads the view that the one before it wrote.

cdef struct Step:
    Kind kind
    Op op
    Type source, target
    int axes               # The axes that it reduces, as a bit mask.
    Py_ssize_t offset      # Where in scratch memory it writes, or -1 for the destination of the whole list.
    Py_ssize_t masked      # Where a PRESENT also writes its input with the holes filled, or a SIFT its totals, or -1.
    Py_ssize_t masked_gap  # Bytes between the rows of those totals.
    Py_ssize_t ledger      # Where a TALLY keeps its sums.
    Py_ssize_t gap         # Bytes between the rows that it writes.
    bint margins           # It fills those gaps with the identity, as the next step's padding.
    bint hemmed            # A SLIDE has no margins, and leaves the windows that would need them to SEGMENTS.
    bint even              # The windows of a POUR are all alike, and need no list.
    bint optional          # It copies only so that rows can be overrun, so to a tile with no border it is a GUARD.
    Py_ssize_t first_tap, tap_count  # Its offsets along a row, in the program's table (SLIDE and LADDER).
    Py_ssize_t reach       # Bytes that it reads past a row's last element (GUARD) or past each result (LADDER).
    Py_ssize_t reach_before
    int prefetching_threads  # It prefetches unless more than this many share the input.
    Py_ssize_t lead, band_rows  # How far ahead a CASCADE then does, and the most rows that it takes at once.
    Shift shift
    int brushed            # The pixels in a window, if a SLIDE is a BRUSH, and otherwise 0.
    int skip, partial, spread, pass_taps, row_pixels, longest_gap
    bint paired, scaled, bypasses, singly, two_streams, by_columns, relays, descends, direct, permutes_bytes, turns
    Counts counts
    Numbers numbers


cdef struct Program:
    Grid grid
    const Loops* loops
    const Py_ssize_t* taps
    bint padding_counts    # Divisors include the declared padding.
    bint dense             # Every byte between the bound input's first and last belongs to it.
    Py_ssize_t fetched_size  # The bytes of an element, if tiles fetch their input first, and otherwise 0.
    bint fetches_halves      # They read both halves of a run at once.
    Type count_type
    Py_ssize_t counts_offset, keys_offset
    Py_ssize_t table_planes  # A table of counts has one plane, or a copy of it for each in the largest tile.


cdef struct Worker:
    const Program* program
    const Grid* grid
    const Loops* loops
    Tape* tape             # If not NULL, calls are recorded and not made.
    char* scratch
    const char* source_start
    const char* source_end
    int threads            # That share the run.
    bint careful           # A NaN has been seen, so the bare maximum will not do.
    Tile tile
    Py_ssize_t table_start[AXES]   # What the table of counts was last built for.
    Py_ssize_t table_extent[AXES]
    Py_ssize_t table_rows


cdef inline void begin_call(Call* call, const Worker* worker, const Step* step) noexcept nogil:
    call.kind, call.op, call.source, call.target = step.kind, step.op, step.source, step.target
    if worker.careful and (step.op == BARE_MAX or step.op == BARE_MIN):
        call.op = MAX if step.op == BARE_MAX else MIN


cdef inline void issue(const Worker* worker, const Call* call) noexcept nogil:
    if worker.tape == NULL:
        perform(worker.loops, call, &call.lines)
    else:
        record(worker.tape, call)


cdef void issue_box(
    const Worker* worker, Call* call, const View* source, const View* target, const View* extra
) noexcept nogil:
    """Issue a call for the whole of the target's extent, in as few parts as the strides allow."""
    cdef Walk walk
    cdef bint any_step = COPY <= call.kind <= SWAP and call.source != I128
    cdef bint more = first_lines(&walk, &call.lines, source, target, extra, any_step)
    while more:
        issue(worker, call)
        more = next_lines(&walk, &call.lines)
