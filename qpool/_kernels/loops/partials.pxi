# Folds runs of a window's pixels into a block of registers, and combines that with results in memory.

cdef struct Span:
    # A window's pixels in one row.
    const char* source
    Py_ssize_t step, count
    bint leads  # A constant: prefetch at an offset of `lead` from the loads.
    Py_ssize_t lead


cdef struct Partials:
    # A block's totals so far. Sums that are split, as in `add_split`, have half as many of each.
    vec whole[MOST_POURED]
    vec upper[MOST_POURED]


cdef inline Span span_of(
    const Spans* spans, Py_ssize_t window, const char* row, bint leads, Py_ssize_t lead
) noexcept nogil:
    cdef Py_ssize_t first = spans.first[window], step = spans.source_step
    return Span(row + first * step, step, spans.end[window] - first, leads, lead)


cdef inline void begin_partials(Op op, Type type, const Block* block, Partials* partials) noexcept nogil:
    cdef int j
    for j in range(block.width // (1 + is_split(op, type, block))):
        partials.whole[j] = partials.upper[j] = identity(op, lane_of(op, type))


cdef inline void take_span(Op op, Type type, const Block* block, Span span, Partials* partials) noexcept nogil:
    cdef bint splits = is_split(op, type, block)
    cdef int j, loads = block.width // (1 + splits), half = (loads + 1) // 2, halves = min(loads, 2)
    cdef Py_ssize_t size = lanes_in(lane_of(op, type)) * size_of(type) * (1 + splits)
    cdef const char* starts[2]
    cdef const char* place
    for j in range(halves):
        starts[j] = span.source + block.columns[j] * size_of(type)
    for _ in range(span.count):
        for j in range(loads):
            place = starts[j // half] + j % half * size
            if span.leads and j % half * size % 64 == 0:
                prefetch(place + span.lead)
            if splits:
                add_split(type, &partials.whole[j], &partials.upper[j], place)
            else:
                partials.whole[j] = take_in(op, type, partials.whole[j], place)
        for j in range(halves):
            starts[j] = opaque(starts[j] + span.step)


cdef inline void settle_partials(
    Op op, Type type, const Block* block, const Partials* partials, Py_ssize_t pixels, vec* totals
) noexcept nogil:
    """Give the totals of the `pixels` that have been taken."""
    cdef int j
    for j in range(block.width // (1 + is_split(op, type, block))):
        if is_split(op, type, block):
            join_split(type, partials.whole[j], partials.upper[j], pixels, &totals[2 * j])
        else:
            totals[j] = partials.whole[j]


cdef inline void take_means(Type real, int width, Mean mean, vec* totals) noexcept nogil:
    """As `mean_of`, but with each decision made once, which keeps the code small."""
    cdef int j
    if mean.divisor:
        for j in range(width):
            totals[j] = divided(real, totals[j], splat_real(real, mean.divisor))
    else:
        for j in range(width):
            totals[j] = multiply(real, totals[j], splat_real(real, mean.scale))
    if mean.root:
        for j in range(width):
            totals[j] = root_of(real, totals[j])


cdef inline void put_block(
    Op op, Type lane, const Block* block, const Spans* spans, bint seeded, bint finishes, Py_ssize_t positions,
    vec* totals, char* target,
) noexcept nogil:
    """Store totals, with what the target holds if it is `seeded`. If it `finishes`, float sums become means."""
    cdef char* targets[2]
    cdef int j, half = (block.width + 1) // 2
    targets[0], targets[1] = target, <char*>opaque(target + block.columns[1] * size_of(lane))
    if seeded:
        for j in range(block.width):
            totals[j] = combine(op, lane, totals[j], load(targets[j // half] + j % half * VECTOR_BYTES))
    if sums_floats(op, lane) and finishes:
        take_means(lane, block.width, mean_over(spans, positions), totals)
    for j in range(block.width):
        store(targets[j // half] + j % half * VECTOR_BYTES, totals[j])
