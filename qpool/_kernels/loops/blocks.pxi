# Combines the elements at a list of offsets, for a few vectors of results that stay in registers.

cdef struct Taps:
    const Py_ssize_t* offsets
    Py_ssize_t count


cdef struct Mean:
    # Divide float sums or, if the divisor is zero, scale them.
    float scale, divisor
    bint root


cdef struct Block:
    # Vectors of results that are made together. The second half of them may overlap the first.
    int width
    Py_ssize_t columns[2]  # Where each half starts.


cdef inline Py_ssize_t column_of(Type lane, const Block* block, int j) noexcept nogil:
    cdef int half = (block.width + 1) // 2
    return block.columns[j // half] + j % half * lanes_in(lane)


cdef inline bint is_square(const Py_ssize_t* offsets, Py_ssize_t count) noexcept nogil:
    """Whether taps are three evenly spaced columns of three."""
    cdef int tap
    for tap in range(9 if count == 9 else 0):
        if offsets[tap] != offsets[0] + tap // 3 * (offsets[3] - offsets[0]) + tap % 3 * (offsets[1] - offsets[0]):
            return False
    return count == 9


cdef inline Py_ssize_t reach_tap(
    const Taps* taps, bint square, Py_ssize_t tap, int count, const char** starts
) noexcept nogil:
    """Give the offset of each tap in turn. A square's nine would not fit in registers, so it moves `starts` along."""
    cdef int i
    if not square:
        return taps.offsets[tap]
    for i in range(count if tap == 3 or tap == 6 else 0):
        starts[i] = opaque(starts[i] + taps.offsets[3])
    return tap % 3 * taps.offsets[1]


cdef inline void fold_block(
    Op op, Type type, const Block* block, const char* source, const Taps* taps, bint square, vec* totals
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef const char* starts[2]
    cdef Py_ssize_t tap, offset, step = lanes_in(lane) * size_of(type)
    cdef int j, half = (block.width + 1) // 2, halves = min(block.width, 2)
    for j in range(halves):
        starts[j] = opaque(source + block.columns[j] * size_of(type))
    for j in range(block.width):
        totals[j] = load_lanes(op, type, starts[j // half] + taps.offsets[0] + j % half * step)
    for tap in range(1, taps.count):
        offset = reach_tap(taps, square, tap, halves, starts)
        for j in range(block.width):
            totals[j] = take_in(op, type, totals[j], starts[j // half] + offset + j % half * step)


cdef inline void add_split(Type type, vec* whole, vec* upper, const char* source) noexcept nogil:
    """Sum integers into lanes twice their size without widening each one, which takes a shuffle.

    Pairs of elements are summed as wide numbers, and so are their upper halves; the lower sums follow from the two.
    """
    cdef Type lane = U16 if type <= I8 else I32
    cdef int bits = 8 * size_of(type)
    cdef vec pairs = load_once(source)
    whole[0] = add(lane, whole[0], exclusive_or(pairs, splat(lane, (type & 1) << (bits - 1))))
    upper[0] = add(lane, upper[0], shift_right(lane, type & 1, pairs, bits))


cdef inline vec lower_sums(Type type, vec whole, vec upper, Py_ssize_t count) noexcept nogil:
    """Give the sums of the even elements, after `count` calls of add_split."""
    cdef Type lane = U16 if type <= I8 else I32
    cdef int bits = 8 * size_of(type)
    cdef vec excess = add(lane, shift_left(lane, upper, bits), splat(lane, ((type & 1) << (bits - 1)) * count))
    return subtract(lane, whole, excess)


cdef inline void join_split(Type type, vec whole, vec upper, Py_ssize_t count, vec* totals) noexcept nogil:
    """Turn what `count` calls of add_split leave into two vectors of sums."""
    cdef vec lower = lower_sums(type, whole, upper, count)
    cdef int size = 2 * size_of(type)
    totals[0], totals[1] = interleave(0, size, lower, upper), interleave(1, size, lower, upper)


cdef inline void sum_split_block(
    Type type, const Block* block, const char* source, const Taps* taps, vec* totals
) noexcept nogil:
    cdef int j, half = block.width // 4
    cdef const char* starts[2]
    cdef vec whole[4]
    cdef vec upper[4]
    cdef Py_ssize_t tap
    for j in range(2):
        starts[j] = opaque(source + block.columns[j] * size_of(type))
    for j in range(2 * half):
        whole[j] = upper[j] = splat_i32(0)
    for tap in range(taps.count):
        for j in range(2 * half):
            add_split(type, &whole[j], &upper[j], starts[j // half] + taps.offsets[tap] + j % half * VECTOR_BYTES)
    for j in range(2 * half):
        join_split(type, whole[j], upper[j], taps.count, &totals[2 * j])


cdef inline void fold_vectors(
    Op op, Type type, int count, const char* source, const Taps* taps, vec* totals
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t tap, step = lanes_in(lane) * size_of(type)
    cdef const char* start
    cdef int j
    for j in range(count):
        totals[j] = load_lanes(op, type, source + taps.offsets[0] + j * step)
    for tap in range(1, taps.count):
        start = source + taps.offsets[tap]
        if count > 3:
            start = opaque(start)
        for j in range(count):
            totals[j] = take_in(op, type, totals[j], start + j * step)


cdef inline bint sums_floats(Op op, Type lane) noexcept nogil:
    return op >= SUM and lane >= F32


cdef inline vec mean_of(Type real, vec sums, const Mean* mean) noexcept nogil:
    if mean.divisor:
        sums = divided(real, sums, splat_real(real, mean.divisor))
    else:
        sums = multiply(real, sums, splat_real(real, mean.scale))
    return root_of(real, sums) if mean.root else sums
