/* The instruction-set primitives a lane at a time: their definition, and the version for any other CPU. */

#define HAS_BYTE_SHUFFLE 0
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

/* 32-bit lanes whose total is that of one whole vector of 8- or 16-bit elements. */
PRIMITIVE vec load_partial_sums(Type source, const void *from) {
    vec sums = {0};
    for (int at = 0; at < VECTOR_BYTES; at += VECTOR_BYTES / 4 * size_of(source))
        sums = add(I32, sums, load_widened(source, I32, (const char *)from + at));
    return sums;
}

/* The even (or odd) lanes of `a`, then of `b`, once in_order has been applied. Lane-wise work may come between. */
PRIMITIVE vec alternate(int odd, int size, vec a, vec b) {
    vec both[2] = {a, b}, result;
    EACH_LANE(size) memcpy((char *)&result + i * size, (char *)both + (2 * i + odd) * size, size);
    return result;
}

PRIMITIVE vec in_order(vec v) { return v; }

/* The first (or second) half of the 32-bit lanes, sign-extended to 64 bits. */
PRIMITIVE vec widen_half(int second, vec v) {
    vec result;
    EACH_LANE(8) result[i] = ((i32v)v)[i + second * VECTOR_BYTES / 8];
    return result;
}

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
