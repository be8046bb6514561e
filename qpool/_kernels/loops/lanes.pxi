# The lane primitives and the element types, as the loops see them.

cdef extern from "lanes/lanes.h" nogil:
    ctypedef struct vec:
        pass

    ctypedef struct half_t:
        uint16_t bits

    enum:
        VECTOR_BYTES
        HAS_BYTE_SHUFFLE

    Type type_of(const void* pointer)
    vec load(const void* source)
    vec load_lanes(Op op, Type type, const void* source)
    vec load_widened(Type type, Type lane, const void* source)
    vec load_partial_sums(Type type, const void* source)
    void store(void* target, vec v)
    void store_halves(void* target, vec v)
    vec splat_i32(int32_t value)
    vec splat_i64(int64_t value)
    vec splat_f32(float value)
    vec leading_bytes(int count)
    vec identity(Op op, Type lane)
    vec combine(Op op, Type lane, vec a, vec b)
    vec add(Type lane, vec a, vec b)
    vec multiply(Type lane, vec a, vec b)
    vec root_f32(vec v)
    vec beats(Type lane, vec a, vec best)
    vec choose(vec mask, vec yes, vec no)
    vec alternate(int odd, int size, vec a, vec b)
    vec even_then_odd(vec a, vec b)
    vec gather_lanes(Type type, const char* source, Py_ssize_t step)
    vec in_order(vec v)
    vec widen_half(int second, vec v)
    void shuffle_bytes(void* target, const void* source, const uint8_t* order)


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


cdef inline char* line_at(const Lines* lines, int operand, Py_ssize_t plane, Py_ssize_t row) noexcept nogil:
    return lines.data[operand] + plane * lines.plane[operand] + row * lines.row[operand]


cdef inline vec halve(Op op, Type lane, bint paired, vec a, vec b) noexcept nogil:
    """Give the even lanes of `a` and then of `b`, each combined with its odd neighbour if `paired`."""
    cdef vec even = alternate(0, size_of(lane), a, b)
    if paired:
        even = combine(op, lane, even, alternate(1, size_of(lane), a, b))
    return in_order(even)
