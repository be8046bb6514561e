# Overlapping windows of planes at a stride of 2, 3 or 4, for the targets that have no COMB. A row is cut into blocks of
# one stride, and a window is some whole blocks and the head of one more. A vector of blocks is folded down the outer
# taps and thinned, and shifting the registers reaches the later blocks of each window, so nothing is stored between.
#
# Lanes that fall outside a row are loaded and then masked: up to one vector before it, and four after. Requires at most
# a vector of padding on the left, and at most LONGEST_RAKE blocks after the first, which must fit in a vector.
#
# The order in which floats are added follows the shape of the call, as in strips.pxi.

cdef struct Rake:
    # What holds for every row. A step is `stride` vectors of the input, from which one vector of blocks comes.
    Apart apart                # The two rows that are made at once, or zero for one.
    OuterTaps taps
    Py_ssize_t steps, vectors  # Those with real elements, and those of results. There are as many, or one step more.
    int later, head            # The blocks after a window's first, and the elements that it has of the last.
    Py_ssize_t ahead           # Where to prefetch.
    Weighing weighing
    vec opening[4]             # Masks for the first step ...
    vec closing[4]             # ... and the last.
    vec weights[PLACES]


cdef struct Blocks:
    # Of one step in both rows.
    vec whole[2]
    vec head[2]


cdef inline bint splits_step(Op op, Type type, int stride) noexcept nogil:
    """Whether a step is summed as its even and its odd elements, and not in order."""
    return stride == 2 and doubles_width(op, type)


cdef inline void mask_step(Op op, Type type, int stride, const Comb* comb, Py_ssize_t step, vec* masks) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Reach reach = Reach(comb.left, comb.left + comb.columns)
    cdef vec real[4]
    cdef int j
    for j in range(stride):
        real[j] = real_lanes(lane, &reach, (step * stride + j) * lanes_in(lane))
    for j in range(stride):
        if splits_step(op, type, stride):
            masks[j] = in_order(alternate(j, size_of(lane), real[0], real[1]))
        else:
            masks[j] = make_mask(op, lane, real[j])


cdef vec weigh_results(const Comb* comb, Py_ssize_t vector) noexcept nogil:
    cdef Py_ssize_t first = vector * lanes_in(F32) * comb.stride - comb.left
    cdef vec columns = splat_f32(1)
    cdef int i
    for i in range(lanes_in(F32) * comb.counted):
        (<float*>&columns)[i] = real_taps(first + i * comb.stride, comb.kernel, comb.columns)
    return weigh_columns(columns, comb.divisor, comb.weighing.reciprocal)


cdef inline void plan_rake(
    Op op, Type type, int stride, const Lines* lines, const Comb* comb, Rake* rake
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t end = min(comb.left + comb.columns, (comb.results - 1) * stride + comb.kernel)
    cdef int place
    rake.apart = Apart(lines.row[SOURCE] * (lines.rows > 1), lines.row[TARGET] * (lines.rows > 1))
    rake.taps = outer_taps(comb, count_shared_taps(comb, rake.apart.source))
    rake.steps, rake.vectors = groups_of(stride * lanes_in(lane), end), groups_of(lanes_in(lane), comb.results)
    rake.later = (comb.kernel - 1) // stride
    rake.head = comb.kernel - rake.later * stride
    rake.ahead, rake.weighing = whole_steps(2 * rake.apart.source * (comb.tap_count > 1), FAR_LEAD), comb.weighing
    mask_step(op, type, stride, comb, 0, rake.opening)
    mask_step(op, type, stride, comb, rake.steps - 1, rake.closing)
    if op >= SUM and lane == F32 and comb.weighing.divides:
        for place in range(PLACES):
            rake.weights[place] = weigh_results(comb, vector_at(place, rake.vectors))


cdef inline void take_step(Op op, Type type, int stride, const char* source, vec* totals) noexcept nogil:
    cdef int j
    if splits_step(op, type, stride):
        add_split(type, &totals[0], &totals[1], source)
        return
    for j in range(stride):
        totals[j] = take_in(op, type, totals[j], source + j * lanes_in(lane_of(op, type)) * size_of(type))
        totals[j] = opaque_vector(totals[j])


cdef inline void thin_step(
    Op op, Type type, int stride, int head, const vec* totals, vec* whole, vec* heads
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef vec firsts[4]  # The first element of each block, the first two, and so on.
    cdef vec low, high
    cdef int j
    if splits_step(op, type, stride):
        firsts[0], firsts[1] = totals[0], add(lane, totals[0], totals[1])
    elif stride == 2:
        for j in range(2):
            firsts[j] = halve(op, lane, j, totals[0], totals[1])
    elif stride == 3:
        thin_words(op, lane, totals, firsts)
    else:
        low, high = halve(op, lane, True, totals[0], totals[1]), halve(op, lane, True, totals[2], totals[3])
        firsts[1], firsts[3] = halve(op, lane, False, low, high), halve(op, lane, True, low, high)
        low, high = halve(op, lane, False, totals[0], totals[1]), halve(op, lane, False, totals[2], totals[3])
        firsts[0] = halve(op, lane, False, low, high)
        firsts[2] = combine(op, lane, firsts[1], in_order(alternate(1, size_of(lane), low, high)))
    whole[0], heads[0] = firsts[stride - 1], firsts[head - 1]


cdef inline void thin_steps(Op op, Type type, int stride, int head, const vec* totals, Blocks* blocks) noexcept nogil:
    """`head` is a constant, so that only the shuffles for it remain."""
    cdef int i
    for i in range(2):
        thin_step(op, type, stride, head, totals + 4 * i, &blocks.whole[i], &blocks.head[i])


cdef inline void fold_steps(
    Op op, Type type, int stride, const Rake* rake, const char* source, const vec* masks, Blocks* blocks
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef const Py_ssize_t* tap = rake.taps.end_of_own
    cdef const char* start
    cdef vec totals[8]  # Four for each row.
    cdef int i, j
    for j in range(stride):
        totals[j] = identity(op, lane)
    while tap != rake.taps.end_of_own + rake.taps.shared:
        start, tap = opaque(source + tap[0]), tap + 1
        take_step(op, type, stride, start, totals)
    for j in range(stride):
        totals[4 + j] = totals[j]
    tap = rake.taps.first
    while True:
        take_step(op, type, stride, opaque(source + tap[0]), totals)
        start, tap = opaque(source + rake.apart.source + tap[rake.taps.shared]), tap + 1
        take_step(op, type, stride, start, totals + 4)
        for i in range(2):
            prefetch_far_block(start + rake.ahead - i * rake.apart.source, stride * lanes_in(lane) * size_of(type))
        if tap == rake.taps.end_of_own:
            break
    for i in range(0, 8, 4):
        if splits_step(op, type, stride):
            totals[i] = lower_sums(type, totals[i], totals[i + 1], tap - rake.taps.first + rake.taps.shared)
        for j in range(stride if masks != NULL else 0):
            totals[i + j] = masked(op, lane, totals[i + j], masks[j])
    if rake.head == 1:
        thin_steps(op, type, stride, 1, totals, blocks)
    elif stride == 2 or rake.head == stride:
        thin_steps(op, type, stride, stride, totals, blocks)
    elif stride == 3 or rake.head == 2:
        thin_steps(op, type, stride, 2, totals, blocks)
    else:
        thin_steps(op, type, stride, 3, totals, blocks)


cdef inline void take_shifted(
    Op op, Type lane, int count, const vec* held, const vec* following, vec* totals
) noexcept nogil:
    """Take in, for both rows, the vector that starts a constant number of lanes into the held one."""
    cdef int skipped = count * size_of(lane), i
    cdef vec after
    for i in range(2):
        after = pieces_after(held[i], following[i])
        if skipped <= 16:
            totals[i] = combine(op, lane, totals[i], join_pieces(held[i], after, skipped))
        else:
            totals[i] = combine(op, lane, totals[i], join_pieces(after, following[i], skipped - 16))


cdef inline bint take_block(
    Op op, Type lane, int number, int later, const Blocks* held, const Blocks* following, vec* totals
) noexcept nogil:
    """Take in a later block of each window, and say whether more follow."""
    if number == later or number == min(LONGEST_RAKE, lanes_in(lane)):
        take_shifted(op, lane, number, held.head, following.head, totals)
        return False
    take_shifted(op, lane, number, held.whole, following.whole, totals)
    return True


cdef inline void join_blocks(
    Op op, Type lane, const Rake* rake, Blocks* held, const Blocks* following, int place, vec* totals
) noexcept nogil:
    """Give the windows that start in the held blocks, and move on. In a loop, the shifts would not be constants."""
    totals[0], totals[1] = held.whole[0], held.whole[1]
    cdef bint more = take_block(op, lane, 1, rake.later, held, following, totals)
    more = more and take_block(op, lane, 2, rake.later, held, following, totals)
    more = more and take_block(op, lane, 3, rake.later, held, following, totals)
    more = more and take_block(op, lane, 4, rake.later, held, following, totals)
    if more and take_block(op, lane, 5, rake.later, held, following, totals):
        take_block(op, lane, LONGEST_RAKE, rake.later, held, following, totals)
    if op >= SUM and lane == F32 and rake.weighing.divides:
        weigh_vectors(&rake.weighing, rake.weights[place], 2, totals)
    held[0] = following[0]


cdef inline void rake_rows(
    Op op, Type type, int stride, const Rake* rake, const char* source, char* target, vec* totals
) noexcept nogil:
    """Write two rows of results but for their last vectors, which are left in `totals`."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t step = stride * lanes_in(lane) * size_of(type), inner = rake.steps - 2
    cdef int place = FIRST
    cdef Blocks held, following
    fold_steps(op, type, stride, rake, source, rake.opening, &held)
    while inner > 0:
        source += step
        fold_steps(op, type, stride, rake, source, NULL, &following)
        join_blocks(op, lane, rake, &held, &following, place, totals)
        store(target, totals[0])
        store(target + rake.apart.target, totals[1])
        target, inner, place = target + VECTOR_BYTES, inner - 1, INNER
    if inner == 0:
        fold_steps(op, type, stride, rake, source + step, rake.closing, &following)
        join_blocks(op, lane, rake, &held, &following, LAST if rake.steps > rake.vectors else NEXT_TO_LAST, totals)
        if rake.steps > rake.vectors:
            return
        store(target, totals[0])
        store(target + rake.apart.target, totals[1])
    following.whole[0] = following.whole[1] = following.head[0] = following.head[1] = identity(op, lane)
    join_blocks(op, lane, rake, &held, &following, LAST, totals)


cdef inline void end_rows(char* first, char* second, Py_ssize_t size, bint overruns, const vec* totals) noexcept nogil:
    """Write the last vectors of two rows of `size` bytes. One that overruns spoils the start of the next row."""
    cdef Py_ssize_t last = (size - 1) & -VECTOR_BYTES
    if not overruns:
        store_leading(first + last, totals[0], size - last)
        store_leading(second + last, totals[1], size - last)
        return
    cdef vec start = load(second) if last else totals[1]
    store(first + last, totals[0])
    store(second, start)
    store(second + last, totals[1])


cdef inline void rake_lines(Op op, Type type, int stride, const Lines* lines, const Comb* comb) noexcept nogil:
    cdef Py_ssize_t size = comb.results * size_of(lane_of(op, type)), plane, left
    cdef const char* source
    cdef char* target
    cdef size_t limit
    cdef Rake rake
    cdef vec totals[2]
    plan_rake(op, type, stride, lines, comb, &rake)
    for plane in range(lines.planes):
        source, target = line_at(lines, SOURCE, plane, 0) - comb.left * size_of(type), line_at(lines, TARGET, plane, 0)
        left, limit = lines.rows, last_overrun_row(lines, plane, size)
        while True:
            rake_rows(op, type, stride, &rake, source, target, totals)
            source, target, left = source + rake.apart.source, target + rake.apart.target, left - 2
            end_rows(target - rake.apart.target, target, size, <size_t>target <= limit, totals)
            if left <= 0:
                break
            if left > 1:  # Otherwise the last pair overlaps this one.
                source, target = source + rake.apart.source, target + rake.apart.target


cdef inline void rake_by_stride(Op op, Type type, const Lines* lines, const Comb* comb) noexcept nogil:
    if comb.stride == 2:
        rake_lines(op, type, 2, lines, comb)
    elif comb.stride == 3 and size_of(lane_of(op, type)) == 4:
        rake_lines(op, type, 3, lines, comb)
    else:
        rake_lines(op, type, 4, lines, comb)
