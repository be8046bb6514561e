# Windows of any kind on small planes that adjoin. A bundle of planes is taken as one line, and a table from the planner
# (plucks.py) says which of its elements make each vector of results.
#
# Four bundles are made at once, to pay for reading the table. Nothing outside them is touched.

cdef inline const uint32_t* pluck_taps(
    Op op, Type type, bint first, int taps, const uint32_t* table, const char* source, Py_ssize_t apart, vec* totals
) noexcept nogil:
    """Load two vectors of each bundle, and take some taps from them. Gives the entry after those that it reads."""
    cdef Type lane = lane_of(op, type)
    cdef int size = min(size_of(lane), 4), tap, i
    cdef vec low[ABREAST]
    cdef vec high[ABREAST]
    cdef vec order, taken
    source += table[0]
    for i in range(ABREAST):
        low[i], high[i] = load_lanes(op, type, source), load_lanes(op, type, source + lanes_in(lane) * size_of(type))
        source = opaque(source + apart)
    table += 1
    if first:
        order = load(table + 1)
        for i in range(ABREAST):
            totals[i] = permute(size, low[i], high[i], order)
        table += 1 + VECTOR_BYTES // 4
    for tap in range(first, taps):
        order = load(table + 1)
        for i in range(ABREAST):
            if op < SUM:  # It may take the last tap of a short window again.
                taken = permute(size, low[i], high[i], order)
            else:
                taken = permute_some(size, low[i], high[i], order, table[0])
            totals[i] = combine(op, lane, totals[i], taken)
        table += 1 + VECTOR_BYTES // 4
    return table


cdef inline void pluck_bundles(
    Op op, Type type, const Pluck* pluck, const char* source, char* target, Apart apart
) noexcept nogil:
    cdef const uint32_t* table = pluck.table
    cdef const char* ahead = source + ABREAST * apart.source
    cdef vec totals[ABREAST]
    cdef Py_ssize_t size
    for _ in range(pluck.vectors):
        if unlikely(pluck.prefetched):  # For the reason that `prefetch_on` gives.
            prefetch_block_to(pluck.near, ahead, pluck.prefetched)
            ahead += pluck.prefetched
        size = table[0]
        table = pluck_taps(op, type, True, pluck.taps, table + 1, source, apart.source, totals)
        for _ in range(1, pluck.loads):
            table = pluck_taps(op, type, False, 1, table, source, apart.source, totals)
        if op >= SUM and lane_of(op, type) == F32 and pluck.weighing.divides:
            weigh_vectors(&pluck.weighing, load(table), ABREAST, totals)
            table += lanes_in(F32)
        store_abreast(target, apart.target, totals, size)
        target += size


cdef inline void pluck_lines(Op op, Type type, const Lines* given_lines, const Pluck* given) noexcept nogil:
    """Requires at least four bundles."""
    cdef Lines lines = given_lines[0]
    cdef Pluck pluck = given[0]
    cdef Apart apart = Apart(pluck.bundle * lines.plane[SOURCE], pluck.bundle * lines.plane[TARGET])
    cdef Py_ssize_t plane = 0, together = ABREAST * pluck.bundle
    while plane >= 0:
        pluck_bundles(op, type, &pluck, line_at(&lines, SOURCE, plane, 0), line_at(&lines, TARGET, plane, 0), apart)
        plane = next_block(plane, together, lines.planes - together)
