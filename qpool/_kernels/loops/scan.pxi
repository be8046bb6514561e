# Extremes of long windows that are contiguous in memory. An element may be taken twice, so the ends need no masks and
# the rest is read by aligned loads. Measured: a twentieth faster than `reduce_segments_in_turn`, from any cache.

cdef enum:
    SHORTEST_SCAN = 8  # Vectors.


cdef inline vec scan_window(Op op, Type type, const char* source, Py_ssize_t size, Py_ssize_t lead) noexcept nogil:
    cdef const char* last = source + size - VECTOR_BYTES
    cdef int loads = 4 if VECTOR_BYTES == 64 else 8, j
    cdef vec chains[4]
    for j in range(4):
        chains[j] = identity(op, type)
    if <size_t>source & (VECTOR_BYTES - 1):
        chains[0] = load(source)
        source += -<size_t>source & (VECTOR_BYTES - 1)
    while source <= last - (loads - 1) * VECTOR_BYTES:
        if lead:
            prefetch_block(source + lead, loads * VECTOR_BYTES)
        for j in range(loads):
            chains[j % 4] = take_in(op, type, chains[j % 4], source + j * VECTOR_BYTES)
        source = opaque(source + loads * VECTOR_BYTES)
    if lead:
        prefetch_block(source + lead, loads * VECTOR_BYTES)
    while source < last:
        chains[0] = take_in(op, type, chains[0], source)
        source += VECTOR_BYTES
    chains[1] = take_in(op, type, chains[1], opaque(last))
    return combine(op, type, combine(op, type, chains[0], chains[1]), combine(op, type, chains[2], chains[3]))


cdef inline vec take_loaded(Op op, Type lane, int count, const vec* loaded, vec total) noexcept nogil:
    cdef vec best = loaded[0]
    cdef int j
    for j in range(1, count):
        best = combine(op, lane, best, loaded[j])
    return combine(op, lane, total, best)


cdef inline void take_halves(int count, const char* source, vec* candidates) noexcept nogil:
    cdef vec loaded[4]
    cdef int j
    for j in range(count):
        loaded[j] = load_once(source + j * VECTOR_BYTES)
    candidates[0] = take_loaded(MIN, I16, count, loaded, candidates[0])
    candidates[1] = take_loaded(MAX, I16, count, loaded, candidates[1])
    candidates[2] = take_loaded(MAX, U16, count, loaded, candidates[2])


cdef inline vec scan_halves(Op op, const char* source, Py_ssize_t size, Py_ssize_t lead) noexcept nogil:
    """Reduce at least a vector of float16 to one of ranks, ranking only a few.

    Read as integers, the bits of any extreme, NaN included, are the least or greatest signed or the greatest unsigned.
    """
    cdef vec candidates[3]
    cdef const char* last = source + size - VECTOR_BYTES
    cdef vec total = identity(op, U16)
    cdef int j
    candidates[0] = candidates[1] = candidates[2] = load(source)
    source += VECTOR_BYTES - (<size_t>source & (VECTOR_BYTES - 1))
    while source + 3 * VECTOR_BYTES < last:
        if lead:
            prefetch_block(source + lead, 4 * VECTOR_BYTES)
        take_halves(4, source, candidates)
        source += 4 * VECTOR_BYTES
    while source < last:
        take_halves(1, source, candidates)
        source += VECTOR_BYTES
    take_halves(1, opaque(last), candidates)
    for j in range(3):
        total = combine(op, U16, total, rank_halves(op, candidates[j]))
    return total


cdef inline void scan_segments(Op op, Type type, Segments segments) noexcept nogil:
    """Requires a type that is its own lane."""
    cdef int together = min(MOST_TOGETHER, lanes_in(type)), count, j
    cdef Py_ssize_t first = 0
    cdef vec kept[MOST_TOGETHER]
    cdef vec totals[MOST_TOGETHER]
    for j in range(together):
        kept[j] = identity(op, type)
    while first < segments.count:
        count = min(together, segments.count - first)
        for j in range(count):
            kept[j] = scan_window(op, type, segments.source, segments.size, segments.lead)
            segments.source += segments.source_step
        for j in range(together):
            totals[j] = kept[j]
        put_segments(op, type, &segments, first, count, 0, totals)
        first += count
