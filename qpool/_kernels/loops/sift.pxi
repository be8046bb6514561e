# A fold of floats that may have holes. It gives the totals of what is present, and how much that is, in one reading.
#
# Requires lines of at least a vector of counts, which are 16 bits wide. Touches nothing outside its lines.

cdef enum:
    SIFTED_VECTORS = 4  # Of totals, that are made together.


cdef inline void put_counts(Type lane, int width, vec* tallies, char* counts) noexcept nogil:
    """Each lane of the tallies is minus a count."""
    cdef vec packed
    cdef int j
    for j in range(width // 2 if lane == F64 else 0):
        tallies[j] = in_order(alternate(0, 4, tallies[2 * j], tallies[2 * j + 1]))
    for j in range(width * 2 // size_of(lane)):
        packed = in_order(saturate(2, tallies[2 * j], tallies[2 * j + 1]))
        store(counts + j * VECTOR_BYTES, subtract(U16, splat_i32(0), packed))


cdef inline void sift_vectors(
    Op op, Type type, int width, const Presence* test, const Taps* taps, char** line, Py_ssize_t at
) noexcept nogil:
    """`test` is NULL, as a constant, if the holes are NaN."""
    cdef Type lane = lane_of(op, type), bits = signed_lane(size_of(lane))
    cdef vec totals[SIFTED_VECTORS]
    cdef vec tallies[SIFTED_VECTORS]
    cdef vec value, present
    cdef const char* start
    cdef Py_ssize_t tap, step = lanes_in(lane) * size_of(type)
    cdef int j
    for j in range(width):
        totals[j], tallies[j] = identity(op, lane), splat_i32(0)
    for tap in range(taps.count):
        start = opaque(line[SOURCE] + at * size_of(type) + taps.offsets[tap])
        for j in range(width):
            value = load_lanes(op, type, start + j * step) if type == F16 else load_once(start + j * step)
            present = is_number(lane, value) if test == NULL else presence_of(bits, test, value)
            totals[j] = combine(op, lane, totals[j], choose(present, value, identity(op, lane)))
            tallies[j] = add(bits, tallies[j], present)
    for j in range(width):
        store(line[EXTRA] + at * size_of(lane) + j * VECTOR_BYTES, totals[j])
    put_counts(lane, width, tallies, line[TARGET] + 2 * at)


cdef inline void sift_lines(Op op, Type type, const Presence* test, Lines lines, Taps taps) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t block = SIFTED_VECTORS * lanes_in(lane), plane, row, at
    cdef char* line[3]
    cdef int operand
    for plane in range(lines.planes):
        for row in range(lines.rows):
            for operand in range(3):
                line[operand] = line_at(&lines, operand, plane, row)
            at = 0
            while lane == F32 and at <= lines.length - block:
                sift_vectors(op, type, SIFTED_VECTORS, test, &taps, line, at)
                at += block
            while at < lines.length:
                sift_vectors(op, type, size_of(lane) // 2, test, &taps, line, min(at, lines.length - lanes_in(U16)))
                at += lanes_in(U16)


cdef inline void sift(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    """The target takes the counts, and the extra operand the totals. A bare extreme requires holes that are NaN."""
    cdef Taps taps = Taps(fold.taps, fold.tap_count)
    cdef Presence test
    plan_presence(signed_lane(size_of(lane_of(op, type))), &fold.hole, &test)
    if op == BARE_MAX or op == BARE_MIN or op == SUM and fold.hole.spread:  # Only NaN has a range of bit patterns.
        sift_lines(op, type, NULL, lines[0], taps)
    else:
        sift_lines(op, type, &test, lines[0], taps)
