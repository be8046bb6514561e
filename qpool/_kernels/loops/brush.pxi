# A SLIDE of long windows, at a cost that does not grow with their length. Lanes have 32 or 64 bits.
#
# As in sweep.pxi, a group of windows share a pivot, and each joins what precedes it to what follows. Here the vectors
# lie along the row, and running totals go through them in both directions. Reads up to a vector past the row.

cdef struct Brush:
    Doubling backwards, forwards
    Py_ssize_t group    # The bytes from a window's first pixel to its last, and so those of a group's results.
    Py_ssize_t vectors  # That hold so many ...
    vec before_pivot    # ... and the lanes of the last one that count.
    Mean mean
    vec* suffixes       # The totals from each pixel of a group up to the pivot.


cdef inline void brush_back(Op op, Type lane, int rounds, const Brush* brush, const char* group) noexcept nogil:
    cdef Py_ssize_t pitch = brush.backwards.pitch, j
    cdef const char* at = group + (brush.vectors - 1) * pitch
    cdef vec carry = identity(op, lane), v = choose(brush.before_pivot, load_lanes(op, lane, at), carry)
    for j in range(brush.vectors - 1, 0, -1):
        brush.suffixes[j] = run_on(op, lane, rounds, &brush.backwards, v, &carry)
        at -= pitch
        v = load_lanes(op, lane, at)
    brush.suffixes[0] = run_on(op, lane, rounds, &brush.backwards, v, &carry)


cdef inline vec brushed_totals(
    Op op, Type lane, int rounds, const Brush* brush, const Line* line, Py_ssize_t at, vec suffix, vec* carry
) noexcept nogil:
    """The weights of a line are counts, of the type of its lanes."""
    cdef vec last_pixels = load_lanes(op, lane, line.source + at + brush.group)
    cdef vec totals = combine(op, lane, suffix, run_on(op, lane, rounds, &brush.forwards, last_pixels, carry))
    if not (sums_floats(op, lane) and line.finish):
        return totals
    if line.weights == NULL:
        return mean_of(lane, totals, &brush.mean)
    totals = divided(lane, totals, load(line.weights + at))
    return root_of(lane, totals) if brush.mean.root else totals


cdef inline void brush_line(Op op, Type lane, int rounds, const Brush* brush, const Line* line) noexcept nogil:
    """Each vector of results is written whole, over the excess of the last, until that would leave the line."""
    cdef Py_ssize_t size = line.length * size_of(lane), pitch = brush.forwards.pitch, at, end = 0, whole_end
    cdef const vec* suffix
    cdef vec carry, totals
    while end < size:
        brush_back(op, lane, rounds, brush, line.source + end)
        carry, suffix, at, end = identity(op, lane), brush.suffixes, end, min(end + brush.group, size)
        whole_end = min(end, size - VECTOR_BYTES + 1)
        while at < whole_end:
            store_in_stream(line.target + at, brushed_totals(op, lane, rounds, brush, line, at, suffix[0], &carry))
            at, suffix = at + pitch, suffix + 1
        while unlikely(at < end):
            totals = brushed_totals(op, lane, rounds, brush, line, at, suffix[0], &carry)
            store_leading(line.target + at, totals, size - at)
            at, suffix = at + pitch, suffix + 1


cdef inline void brush_lines(Op op, Type lane, const Lines* lines, const Fold* fold, vec* suffixes) noexcept nogil:
    cdef Py_ssize_t plane, row, pixel = fold.channels * size_of(lane)
    cdef Line line = Line(NULL, NULL, NULL, lines.length, finish_of(lines, fold), False)
    cdef Brush brush
    brush.backwards, brush.forwards = plan_doubling(op, pixel, True), plan_doubling(op, pixel, False)
    brush.group, brush.mean = (fold.brushed - 1) * pixel, Mean(fold.scale, fold.divisor, fold.root)
    brush.vectors, brush.suffixes = groups_of(brush.forwards.pitch, brush.group), suffixes
    brush.before_pivot = leading_bytes(brush.group - (brush.vectors - 1) * brush.forwards.pitch)
    for plane in range(lines.planes):
        for row in range(lines.rows):
            line.source, line.target = line_at(lines, SOURCE, plane, row), line_at(lines, TARGET, plane, row)
            line.weights = NULL if lines.data[EXTRA] == NULL else line_at(lines, EXTRA, plane, row)
            if brush.forwards.rounds == 1:
                brush_line(op, lane, 1, &brush, &line)
            elif brush.forwards.rounds == 2 or lanes_in(lane) <= 4:
                brush_line(op, lane, 2, &brush, &line)
            elif brush.forwards.rounds == 3 or lanes_in(lane) <= 8:
                brush_line(op, lane, 3, &brush, &line)
            else:
                brush_line(op, lane, 4, &brush, &line)
