# Blocks of float32 or float64 lanes, in which totals become results. The type of the lanes is a constant, `real`.

cdef enum:
    REAL_VECTORS = 4  # In a block. Whatever is decided at run time is decided once for them all.


cdef inline vec splat_real(Type real, double value) noexcept nogil:
    return splat_f32(<float>value) if real == F32 else splat_f64(value)


cdef inline vec divided(Type real, vec a, vec b) noexcept nogil:
    return divide_f32(a, b) if real == F32 else divide_f64(a, b)


cdef inline vec root_of(Type real, vec v) noexcept nogil:
    return root_f32(v) if real == F32 else root_f64(v)


cdef inline vec as_singles(Type real, vec v) noexcept nogil:
    """Round each lane to the nearest float32."""
    return v if real == F32 else round_to_f32(v)


cdef inline vec magic_number(Type real) noexcept nogil:
    """Floats near this one are whole. Adding it rounds half to even, and leaves the integer in the low bits."""
    return splat_real(real, 12582912.0 if real == F32 else 6755399441055744.0)


cdef inline void load_reals_of(Type real, Type type, const char* source, vec* block) noexcept nogil:
    cdef Py_ssize_t step = lanes_in(real) * size_of(type)
    cdef int j
    for j in range(REAL_VECTORS):
        if type == real:
            block[j] = load(source + j * step)
        elif type == I64:
            block[j] = subtract(F64, add(I64, load(source + j * step), magic_number(F64)), magic_number(F64))
        elif real == F32:
            block[j] = floats_from_i32(load_lanes(WIDE_SUM, type, source + j * step))
        else:
            block[j] = doubles_from_i32(j % 2, load_lanes(WIDE_SUM, type, source + (j - j % 2) * step))


cdef inline void load_reals(Type real, Type type, const char* source, vec* block) noexcept nogil:
    """`type` is `real`, or integers that fit int32 or, for float64 lanes, int64 of under 2**51 in magnitude."""
    if type == U16:
        load_reals_of(real, U16, source, block)
    elif type == real:
        load_reals_of(real, real, source, block)
    elif type == I16:
        load_reals_of(real, I16, source, block)
    elif type == I32:
        load_reals_of(real, I32, source, block)
    elif type == I64 and real == F64:
        load_reals_of(real, I64, source, block)
    elif type == U8:
        load_reals_of(real, U8, source, block)
    else:
        load_reals_of(real, I8, source, block)


cdef inline void put_reals(Type real, Type type, bint root, vec* block, char* target) noexcept nogil:
    """`type` is `real` or, for float32 lanes, float16."""
    cdef int j
    if root:
        for j in range(REAL_VECTORS):
            block[j] = root_of(real, block[j])
    if real == F32 and type == F16:
        for j in range(REAL_VECTORS):
            store_halves(target + j * VECTOR_BYTES // 2, block[j])
    else:
        for j in range(REAL_VECTORS):
            store(target + j * VECTOR_BYTES, block[j])
