/* The instruction-set primitives a lane at a time: their definition, and the version for any other CPU. */

#ifdef QPOOL_PORTABLE_LANES /* A build for testing: it takes the same loops as NEON, however slowly. */
#define HAS_BYTE_SHUFFLE 1
#else
#define HAS_BYTE_SHUFFLE 0
#endif

#define EACH_LANE(size) for (int i = 0; i < VECTOR_BYTES / (size); i++)

/* The maximum or minimum. A NaN in either operand gives NaN if `careful`, and may be dropped if not. */
PRIMITIVE vec extreme(int maximum, int careful, Type lane, vec a, vec b) {
    return extreme_by_comparing(maximum, lane, a, b);
}

/* Reads exactly as many elements as there are lanes. */
PRIMITIVE vec load_widened(Type source, Type lane, const void *from) {
    u8v narrow = {0};
    i16v shorts;
    i32v ints;
    memcpy(&narrow, from, VECTOR_BYTES / size_of(lane) * size_of(source));
    if (size_of(lane) == 2) {
        EACH_LANE(2) shorts[i] = source == U8 ? narrow[i] : (int8_t)narrow[i];
        return (vec)shorts;
    }
    EACH_LANE(4) {
        int32_t value = size_of(source) == 1 ? narrow[i] : ((u16v)narrow)[i];
        ints[i] = source == I8 ? (int8_t)value : source == I16 ? (int16_t)value : value;
    }
    return source == F16 ? floats_from_half_bits((vec)ints) : (vec)ints;
}

/* The sums of neighbouring 8- or 16-bit elements, in lanes twice their size. */
PRIMITIVE vec pair_sums(Type source, vec v) { return add_halves(source <= I8 ? U16 : I32, source & 1, v); }

/* The sums of groups of unsigned bytes, in lanes as wide as a group. Its size is what the CPU sums fastest. */
#define BYTES_IN_A_SUM 2
PRIMITIVE vec byte_sums(vec v) { return pair_sums(U8, v); }

/* The upper half of each unsigned product, in 16-bit lanes, or in 32-bit ones that all have the same `factor`. */
PRIMITIVE vec multiply_high(Type lane, vec v, vec factor) {
    u16v shorts;
    u32v ints;
    EACH_LANE(2) shorts[i] = (uint32_t)((u16v)v)[i] * ((u16v)factor)[i] >> 16;
    EACH_LANE(4) ints[i] = (uint64_t)((u32v)v)[i] * ((u32v)factor)[i] >> 32;
    return size_of(lane) == 2 ? (vec)shorts : (vec)ints;
}

/* The first (or second) half of the sequence a[0], b[0], a[1], b[1], ... */
PRIMITIVE vec interleave(int second, int size, vec a, vec b) {
    vec result;
    EACH_LANE(size)
        memcpy((char *)&result + i * size, (char *)(i % 2 ? &b : &a) + second * VECTOR_BYTES / 2 + i / 2 * size, size);
    return result;
}

/* The same for each 16 bytes by themselves. */
PRIMITIVE vec interleave_within(int second, int size, vec a, vec b) { return interleave(second, size, a, b); }

/* Bytes chosen by `order` from the same 16. */
PRIMITIVE vec shuffle_within(vec v, vec order) { return shuffle_within_bytewise(v, order); }

/* Each 16 bytes of `low` without their first `skipped` (0 to 16), filled up from the same piece of `high`. */
PRIMITIVE vec join_pieces(vec low, vec high, int skipped) { return join_through_memory(low, high, skipped); }

/* The even (or odd) lanes of `a`, then of `b`, once in_order has been applied. Lane-wise work may come between. */
PRIMITIVE vec alternate(int odd, int size, vec a, vec b) {
    vec both[2] = {a, b}, result;
    EACH_LANE(size) memcpy((char *)&result + i * size, (char *)both + (2 * i + odd) * size, size);
    return result;
}

PRIMITIVE vec in_order(vec v) { return v; }

/* As `alternate` for the even lanes of `size` bytes (1 or 2), where the odd ones are all zero. */
PRIMITIVE vec narrow(int size, vec a, vec b) { return alternate(0, size, a, b); }

/* As `narrow`, from any signed lanes of twice the size to the nearest signed value. */
PRIMITIVE vec saturate(int size, vec a, vec b) {
    Type wide = size == 1 ? I16 : I32;
    vec high = splat(wide, size == 1 ? INT8_MAX : INT16_MAX), low = ~high;
    a = extreme(0, 0, wide, extreme(1, 0, wide, a, low), high);
    return alternate(0, size, a, extreme(0, 0, wide, extreme(1, 0, wide, b, low), high));
}

/* What takes the place of in_order after two rounds of narrowing, with none between. */
PRIMITIVE vec twice_in_order(vec v) { return v; }

/* Undoes `alternate` for 32-bit lanes: those from its first (or second) operand, zero-extended to 64 bits. */
PRIMITIVE vec widen_half(int second, vec v) { return interleave(second, 4, v, (vec){0}); }

PRIMITIVE vec root_f32(vec v) {
    f32v result;
    EACH_LANE(4) result[i] = sqrtf(((f32v)v)[i]);
    return (vec)result;
}

/* Writes one float16 for each float32 lane. */
PRIMITIVE void store_halves(void *to, vec floats) {
    u32v bits = (u32v)half_bits_from_floats(floats);
    u16v halves;
    EACH_LANE(4) halves[i] = bits[i];
    memcpy(to, &halves, VECTOR_BYTES / 2);
}

/* Writes 16 bytes, chosen by `order` from the 32 at `from`. */
PRIMITIVE void shuffle_bytes(void *to, const void *from, const uint8_t *order) { shuffle_bytewise(to, from, order); }
