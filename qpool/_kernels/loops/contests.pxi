# Finds the winner of each window in a few vectors of them, by comparing the taps in the order that breaks ties.

cdef inline void find_best_again(
    Op op, Type type, int width, const Contest* contest, const char* source, Py_ssize_t jump, vec* best, vec* labels
) noexcept nogil:
    """Search contiguous winners of an earlier pass, whose labels add to those of the taps."""
    cdef Type lane = search_lane(type)
    cdef Py_ssize_t spread = size_of(lane) // size_of(type), tap, at
    cdef const char* earlier = contest.earlier_labels + (source - contest.earlier_values) * spread
    cdef vec label
    cdef int j
    for j in range(width):
        best[j] = widen(type, source + j * jump)
        labels[j] = add(I32, splat_i32(contest.labels[0]), load(earlier + j * jump * spread))
    for tap in range(1, contest.tap_count):
        for j in range(width):
            at = contest.taps[tap] + j * jump
            label = add(I32, splat_i32(contest.labels[tap]), load(earlier + at * spread))
            challenge(op, lane, widen(type, source + at), label, &best[j], &labels[j])


cdef inline void find_best_in_bins(
    Op op, Type type, const Contest* contest, const char* line, Py_ssize_t first, vec* best, vec* labels
) noexcept nogil:
    """A short bin takes its last element twice, which cannot win the second time."""
    cdef const BinList* bins = contest.bins
    cdef const Py_ssize_t* starts
    cdef Py_ssize_t tap
    cdef vec value
    best[0], labels[0] = gather_listed(type, line, &bins.start[first]), splat_i32(0)
    for tap in range(1, contest.tap_count):
        starts = &bins.start[first]
        if contest.lateness[tap]:
            starts = &bins.late_start[first]
        value = gather_listed(type, opaque(line + contest.taps[tap]), starts)
        challenge(op, search_lane(type), value, splat_i32(contest.labels[tap]), best, labels)
    value = load(&bins.label[first])
    labels[0] = add(I32, labels[0], interleave(0, 4, value, value) if size_of(type) == 8 else value)


cdef inline void find_best(
    Op op, Type type, Access access, int width, const Contest* contest, const char* source, Py_ssize_t step,
    Py_ssize_t jump, Py_ssize_t pace, vec* best, vec* labels,
) noexcept nogil:
    """Search `width` vectors of windows, which are `jump` bytes apart. Alternated lanes are left so."""
    cdef int j
    for j in range(width):
        best[j] = load_tap(type, access, source + contest.taps[0] + j * jump, step)
        labels[j] = splat_i32(contest.labels[0])
    find_better(op, type, access, width, contest, 1, contest.tap_count, source, step, jump, pace, best, labels)


cdef inline void find_better(
    Op op, Type type, Access access, int width, const Contest* contest, Py_ssize_t tap, Py_ssize_t end_tap,
    const char* source, Py_ssize_t step, Py_ssize_t jump, Py_ssize_t pace, vec* best, vec* labels,
) noexcept nogil:
    cdef Leg leg
    if unlikely(pace):
        leg = begin_leg(contest.scout, pace)
        while scouts_on(contest.scout, &leg, width * search_lanes(type) * size_of(type)):
            if tap < end_tap:
                try_tap(op, type, access, width, contest, tap, source, step, jump, best, labels)
                tap += 1
        contest.scout.at = leg.at
    for tap in range(tap, end_tap):
        try_tap(op, type, access, width, contest, tap, source, step, jump, best, labels)


cdef inline void try_tap(
    Op op, Type type, Access access, int width, const Contest* contest, Py_ssize_t tap, const char* source,
    Py_ssize_t step, Py_ssize_t jump, vec* best, vec* labels,
) noexcept nogil:
    cdef vec value
    cdef int j
    for j in range(width):
        value = load_tap(type, access, source + contest.taps[tap] + j * jump, step)
        challenge(op, search_lane(type), value, splat_i32(contest.labels[tap]), &best[j], &labels[j])


cdef inline void find_best_in_block(
    Op op, Type type, const Block* block, const Contest* contest, const char* source, Py_ssize_t pace, vec* best,
    vec* labels,
) noexcept nogil:
    """As `find_best`, for contiguous vectors whose halves may overlap."""
    cdef Py_ssize_t tap = 1
    cdef Leg leg
    cdef int j
    for j in range(block.width):
        best[j] = widen(type, source + contest.taps[0] + column_of(search_lane(type), block, j) * size_of(type))
        labels[j] = splat_i32(contest.labels[0])
    if unlikely(pace):
        leg = begin_leg(contest.scout, pace)
        while scouts_on(contest.scout, &leg, block.width * VECTOR_BYTES):
            if tap < contest.tap_count:
                try_block(op, type, block, opaque(source + contest.taps[tap]), contest.labels[tap], best, labels)
                tap += 1
        contest.scout.at = leg.at
    for tap in range(tap, contest.tap_count):
        try_block(op, type, block, opaque(source + contest.taps[tap]), contest.labels[tap], best, labels)


cdef inline void try_block(
    Op op, Type type, const Block* block, const char* source, int32_t label, vec* best, vec* labels
) noexcept nogil:
    cdef Type lane = search_lane(type)
    cdef vec value
    cdef int j
    for j in range(block.width):
        value = widen(type, source + column_of(lane, block, j) * size_of(type))
        challenge(op, lane, value, splat_i32(label), &best[j], &labels[j])


cdef inline void find_best_in_squares(
    Op op, Type type, Access access, const Contest* contest, const char* source, vec* best, vec* labels
) noexcept nogil:
    cdef vec square[4]
    cdef int tap
    load_pairs(type, source + contest.taps[0], &square[0])
    load_pairs(type, source + contest.taps[3] - size_of(type), &square[2])
    if access == SQUARE_BY_COLUMNS:
        square[1], square[2] = square[2], square[1]
    best[0], labels[0] = square[0], splat_i32(contest.labels[0])
    for tap in range(1, 4):
        challenge(op, search_lane(type), square[tap], splat_i32(contest.labels[tap]), best, labels)
