# The lane primitives and the element types, as the loops see them.

cdef extern from "lanes/lanes.h" nogil:
    ctypedef struct vec:
        pass

    ctypedef struct half_t:
        uint16_t bits

    enum:
        VECTOR_BYTES
        WORDS "(VECTOR_BYTES / 4)"  # The 32-bit lanes of a vector.
        HAS_BYTE_SHUFFLE
        HAS_PERMUTE
        HAS_BARE_EXTREMES
        BYTES_IN_A_SUM
        RUN_VECTORS

    void prefetch "__builtin_prefetch"(const void* source)
    void keep_order()
    void prefetch_far(const void* source)
    bint unlikely(bint condition)
    bint can_permute_bytes()
    bint is_intel()
    bint is_zen3()
    bint is_zen4()
    Type type_of(const void* pointer)
    vec load(const void* source)
    vec load_once(const void* source)
    vec load_lanes(Op op, Type type, const void* source)
    vec combine_lanes_of(Op op, Type source, vec a, vec b)
    vec take_in(Op op, Type type, vec total, const void* source)
    vec load_widened(Type type, Type lane, const void* source)
    void store(void* target, vec v)
    void store_past_cache(void* target, vec v)
    void finish_stores()
    void store_halves(void* target, vec v)
    vec rank_halves(Op op, vec v)
    vec unrank_halves(Op op, vec v)
    vec splat_i32(int32_t value)
    vec splat_i64(int64_t value)
    vec splat_f32(float value)
    vec splat_f64(double value)
    vec leading_bytes(int count)
    vec trailing_bytes(int count)
    const char* opaque(const char* pointer)
    vec opaque_vector(vec v)
    vec identity(Op op, Type lane)
    vec combine(Op op, Type lane, vec a, vec b)
    vec add(Type lane, vec a, vec b)
    vec multiply(Type lane, vec a, vec b)
    vec multiply_low(Type lane, vec a, vec b)
    vec splat(Type lane, int32_t value)
    vec subtract(Type lane, vec a, vec b)
    vec shift_left(Type lane, vec v, int bits)
    vec shift_right(Type lane, bint keep_sign, vec v, int bits)
    vec multiply_high(Type lane, vec v, vec factor)
    vec pair_sums(Type type, vec v)
    vec byte_sums(vec v)
    vec greater(Type lane, vec a, vec b)
    vec equal_i32(vec a, vec b)
    vec is_number(Type lane, vec v)
    vec both(vec a, vec b)
    vec exclusive_or(vec a, vec b)
    vec make_mask(Op op, Type lane, vec inside)
    vec masked(Op op, Type lane, vec v, vec mask)
    vec pieces_before(vec previous, vec v)
    vec pieces_after(vec v, vec following)
    vec join_pieces(vec low, vec high, int skipped)
    vec interleave(int second, int size, vec a, vec b)
    vec interleave_within(int second, int size, vec a, vec b)
    vec shuffle_within(vec v, vec order)
    vec permute(int size, vec low, vec high, vec order)
    vec permute_some(int size, vec low, vec high, vec order, uint64_t mask)
    vec permute_bytes(vec v, vec order)
    vec shift_lanes(vec v, vec neighbour, int count, vec order)
    vec move_words(vec v, vec order)
    vec move_words_or_zero(vec v, vec order)
    vec lane_numbers()
    uint64_t lowest_bits(size_t count)
    vec load_bytes(vec others, const char* source, uint64_t mask)
    void store_bytes(char* target, vec v, uint64_t mask)
    vec load_some(Op op, Type type, const char* source, uint64_t mask)
    vec take_in_some(Op op, Type type, vec total, const char* source, uint64_t mask)
    vec combine_some(Op op, vec total, vec v, uint64_t mask)
    vec keep_some(vec v, uint64_t mask)
    vec load_pieces(const char* source, Py_ssize_t step)
    void store_pieces(char* target, Py_ssize_t step, vec v)
    vec floats_from_i32(vec v)
    vec doubles_from_i32(int second, vec v)
    vec round_to_f32(vec v)
    vec divide_f32(vec a, vec b)
    vec divide_f64(vec a, vec b)
    vec root_f32(vec v)
    vec root_f64(vec v)
    void challenge(Op op, Type lane, vec value, vec label, vec* best, vec* best_label)
    vec choose(vec mask, vec yes, vec no)
    vec blend(vec mask, vec yes, vec no)
    vec alternate(int odd, int size, vec a, vec b)
    vec alternate_pieces(int odd, vec a, vec b)
    vec every_third(int size, int first, vec a, vec b, vec c)
    vec mix_thirds(int size, int first, vec a, vec b, vec c)
    vec sort_thirds(int size, vec v)
    vec even_then_odd(int size, vec a, vec b)
    vec gather_lanes(Type type, const char* source, Py_ssize_t step)
    vec gather_listed(Type type, const char* source, const Py_ssize_t* offsets)
    vec low_parts(int size, vec v)
    vec narrow(int size, vec a, vec b)
    void store_leading(char* target, vec v, Py_ssize_t size)
    vec saturate(int size, vec a, vec b)
    vec in_order(vec v)
    vec twice_in_order(vec v)
    vec widen_half(int second, vec v)
    void shuffle_bytes(void* target, const void* source, const uint8_t* order)


cdef enum:
    # Measured: the bytes by which to prefetch a source, into the first-level cache or into the second, and a target.
    PREFETCH_BYTES = 2048
    FAR_LEAD = 8192
    STORE_LEAD = 512


ctypedef fused element_t:
    uint8_t
    int8_t
    uint16_t
    int16_t
    uint32_t
    int32_t
    uint64_t
    int64_t
    int128_t
    half_t
    float
    double

ctypedef fused bits_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused real_t:
    float
    double


cdef inline Py_ssize_t lanes_in(Type lane) noexcept nogil:
    return VECTOR_BYTES // size_of(lane)


cdef inline bint is_widened(Op op, Type type) noexcept nogil:
    return size_of(lane_of(op, type)) > size_of(type)


cdef inline bint doubles_width(Op op, Type type) noexcept nogil:
    return type <= I16 and size_of(lane_of(op, type)) == 2 * size_of(type)


cdef inline Py_ssize_t next_block(Py_ssize_t at, Py_ssize_t jump, Py_ssize_t last) noexcept nogil:
    """Give the start of the next block, which for the last may overlap this one, or -1 after the last."""
    return -1 if at == last else min(at + jump, last)


cdef inline Py_ssize_t groups_of(Py_ssize_t size, Py_ssize_t count) noexcept nogil:
    return (count - 1) // size + 1


cdef inline Py_ssize_t whole_steps(Py_ssize_t step, Py_ssize_t least) noexcept nogil:
    """Give the nearest offset that is whole steps, in their direction, and at least so many bytes."""
    return step * ((least - 1) // max(step, -step) + 1) if step else least


cdef inline Py_ssize_t prefetch_distance(const Lines* lines, bint light) noexcept nogil:
    """Give the offset of input that is needed soon. Hardware prefetchers lose track of rows that are read in pairs.

    Measured: those of Zen 4 are up to a third faster if left alone, in a `light` loop that mostly reads a row or two.
    """
    cdef Py_ssize_t row = lines.row[SOURCE]
    if light and is_zen4():
        return 0
    return whole_steps(row, PREFETCH_BYTES + 1) if 0 < row < 2 * PREFETCH_BYTES else PREFETCH_BYTES


cdef inline void prefetch_block(const char* source, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(0, size, 64):
        prefetch(source + at)


cdef inline void prefetch_far_block(const char* source, Py_ssize_t size) noexcept nogil:
    """For lines that the hardware does not foresee. Zen 4 brings twice as many from memory this way."""
    cdef Py_ssize_t at
    for at in range(0, size, 64):
        prefetch_far(source + at)


cdef inline void prefetch_block_to(bint near, const char* source, Py_ssize_t size) noexcept nogil:
    """Zen 5 is faster by up to a tenth if such lines are brought `near`, to the first-level cache."""
    if near:
        prefetch_block(source, size)
    else:
        prefetch_far_block(source, size)


cdef inline void store_in_stream(char* target, vec v) noexcept nogil:
    """Intel CPUs complete stores in order, so one that waits for its cache line holds up those to other lines."""
    prefetch(target + STORE_LEAD)
    store(target, v)


cdef inline char* line_at(const Lines* lines, int operand, Py_ssize_t plane, Py_ssize_t row) noexcept nogil:
    return lines.data[operand] + plane * lines.plane[operand] + row * lines.row[operand]


cdef inline vec halve(Op op, Type lane, bint paired, vec a, vec b) noexcept nogil:
    """Give the even lanes of `a` and then of `b`, each combined with its odd neighbour if `paired`."""
    cdef vec even = alternate(0, size_of(lane), a, b)
    if paired:
        even = combine(op, lane, even, alternate(1, size_of(lane), a, b))
    return in_order(even)


cdef inline vec weighed(Op op, Type lane, vec total, vec weight, bint root) noexcept nogil:
    """Turn float32 sums into means, and leave anything else as it is."""
    if op >= SUM and lane == F32:
        total = multiply(F32, total, weight)
    return root_f32(total) if op == SQUARES and root else total
