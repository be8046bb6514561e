# Argmax of windows whose lines fill no vector, as at the borders of a few planes, or are strided in a later pass.
# They get lanes in turn, whatever their row or plane. Each lane keeps the number of its best tap, which gives the rest.

cdef struct Sundry:
    Py_ssize_t count
    Py_ssize_t starts[16]  # Bytes from the contest's first window.
    char* values[16]
    char* indices[16]
    int64_t index[16]      # Of the first tap.


cdef struct Place:
    Py_ssize_t plane, row, column


cdef inline bint is_sundry(Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    return lines.length < search_lanes(type) or contest.earlier_labels != NULL and lines.step[SOURCE] != size_of(type)


cdef void list_sundry(
    const Lines* lines, const Contest* contest, bint long_bins, Py_ssize_t lanes, Place* place, Sundry* windows
) noexcept nogil:
    """List the next windows. If the rows are bins, take only the short ones or the long. Spare lanes repeat one."""
    cdef Py_ssize_t plane = place.plane, row = place.row, column = place.column, lane = 0
    while lane < lanes and plane < lines.planes:
        if contest.bins != NULL and is_long_bin(contest.bins, row) != long_bins:
            column = lines.length
        while lane < lanes and column < lines.length:
            windows.starts[lane] = start_of_row(lines, contest, plane, row) + column * lines.step[SOURCE]
            windows.values[lane] = line_at(lines, TARGET, plane, row) + column * lines.step[TARGET]
            windows.indices[lane] = line_at(lines, EXTRA, plane, row) + column * lines.step[EXTRA]
            windows.index[lane] = index_of_row(contest, plane, row) + column * contest.index_step
            lane, column = lane + 1, column + 1
        if column == lines.length:
            row, column = row + 1, 0
        if row == lines.rows:
            plane, row = plane + 1, 0
    place[0], windows.count = Place(plane, row, column), lane
    for lane in range(windows.count, lanes if windows.count else 0):
        windows.starts[lane] = windows.starts[0]


cdef inline void search_sundry(
    Op op, Type type, const char* source, const Contest* contest, const Sundry* windows
) noexcept nogil:
    cdef Py_ssize_t size = size_of(type), tap, lane
    cdef vec best = gather_listed(type, source + contest.taps[0], windows.starts), taps = splat_i32(0), value
    cdef const char* winner
    cdef int64_t index
    for tap in range(1, contest.tap_count):
        value = gather_listed(type, opaque(source + contest.taps[tap]), windows.starts)
        challenge(op, search_lane(type), value, splat_i32(tap), &best, &taps)
    value = taps  # A copy, so that the loop above keeps its own in a register.
    for lane in range(windows.count):
        tap = read_bits(<const char*>&value + lane * max(size, 4), 4)
        winner = source + windows.starts[lane] + contest.taps[tap]
        index = windows.index[lane] + contest.labels[tap] + earlier_label(contest, winner, size)
        memcpy(windows.values[lane], winner, size)
        write_bits(windows.indices[lane], index, 4 if contest.narrow else 8)


cdef inline void argmax_sundry(Op op, Type type, const Lines* lines, const Contest* contests) noexcept nogil:
    cdef Contest contest = contests[0]
    cdef Sundry windows
    cdef Place place
    cdef int long_bins
    for long_bins in range(1 + (contest.bins != NULL)):
        take_taps(&contest, &contests[long_bins])
        place = Place(0, 0, 0)
        while place.plane < lines.planes:
            list_sundry(lines, contests, long_bins, search_lanes(type), &place, &windows)
            if windows.count:
                search_sundry(op, type, lines.data[SOURCE], &contest, &windows)
