/* Primitives that only AVX-512 has instructions for. Their plain forms define them, and run only where it is emulated.
 *
 * Those named `some` take float32 lanes and a mask with a bit for each. Memory under the other lanes is not touched. */

#define HAS_PERMUTE (VECTOR_BYTES == 64)

PRIMITIVE vec lane_numbers(void) {
    i32v numbers = {0};
    _Pragma("GCC unroll 16") for (int i = 0; i < VECTOR_BYTES / 4; i++) numbers[i] = i;
    return (vec)numbers;
}

#ifndef HAS_MASKS

/* Lanes of 2 or 4 bytes, numbered through both vectors. Only the low bits of a number count. */
OUT_OF_LINE vec permute(int size, vec low, vec high, vec order) {
    vec both[] = {low, high}, result = {0};
    for (int at = 0; at < VECTOR_BYTES; at += size)
        memcpy((char *)&result + at, (char *)both + ((u8v)order)[at] * size % sizeof both, size);
    return result;
}

/* Takes the 32-bit lanes from `count` further on, or back. `order` must hold their numbers too. */
PRIMITIVE vec shift_lanes(vec v, vec neighbour, int count, vec order) { return permute(4, v, neighbour, order); }

/* Moves the chosen lanes to the front. */
OUT_OF_LINE vec keep_some(vec v, uint32_t mask) {
    i32v kept = (i32v)v;
    for (int i = 0, count = 0; i < VECTOR_BYTES / 4; i++)
        if (mask >> i & 1) kept[count++] = ((i32v)v)[i];
    return (vec)kept;
}

/* The other lanes are zero. */
PRIMITIVE vec load_some(Op op, Type source, const char *from, uint32_t mask) {
    vec elements = {0};
    for (int i = 0, size = source == F16 ? 2 : 4; i < VECTOR_BYTES / 4; i++)
        if (mask >> i & 1) memcpy((char *)&elements + i * size, from + i * size, size);
    return load_lanes(op, source, &elements);
}

PRIMITIVE vec combine_some(Op op, vec total, vec v, uint32_t mask) {
    return choose((vec)-((i32v)splat_i32(mask) >> (i32v)lane_numbers() & 1), combine(op, F32, total, v), total);
}

PRIMITIVE vec take_in_some(Op op, Type source, vec total, const char *from, uint32_t mask) {
    return combine_some(op, total, load_some(op, source, from, mask), mask);
}

#else

PRIMITIVE vec permute(int size, vec low, vec high, vec order) {
    return size == 2 ? _mm512_permutex2var_epi16(low, order, high) : _mm512_permutex2var_epi32(low, order, high);
}

PRIMITIVE vec shift_lanes(vec v, vec neighbour, int count, vec order) {
    if (!__builtin_constant_p(count)) return permute(4, v, neighbour, order);
    vec low = count < 0 ? neighbour : v, high = count < 0 ? v : neighbour;
    __asm__("valignd %3, %1, %2, %0" : "=v"(v) : "v"(low), "v"(high), "i"(count & 15));
    return v;
}

PRIMITIVE vec keep_some(vec v, uint32_t mask) { return _mm512_mask_compress_epi32(v, mask, v); }

PRIMITIVE vec load_some(Op op, Type source, const char *from, uint32_t mask) {
    f32v v = source == F16 ? _mm512_cvtph_ps(_mm256_maskz_loadu_epi16(mask, from)) : _mm512_maskz_loadu_ps(mask, from);
    return (vec)(op == SQUARES ? v * v : v);
}

/* In assembly, since gcc never gives a masked instruction an operand in memory. */
#define MASKED(name, place, operand) __asm__(name " %2, %0, %0%{%1%}" : "+v"(total) : "Yk"((uint16_t)mask), place(operand))

PRIMITIVE vec combine_some(Op op, vec total, vec v, uint32_t mask) {
    if (op == BARE_MAX) MASKED("vmaxps", "v", v);
    else if (op == BARE_MIN) MASKED("vminps", "v", v);
    else if (op >= SUM) MASKED("vaddps", "v", v);
    else total = _mm512_mask_mov_epi32(total, mask, combine(op, F32, total, v));
    return total;
}

PRIMITIVE vec take_in_some(Op op, Type source, vec total, const char *from, uint32_t mask) {
    const char(*bytes)[VECTOR_BYTES] = (const void *)from;
    if (source == F32 && op == BARE_MAX) MASKED("vmaxps", "m", *bytes);
    else if (source == F32 && op == BARE_MIN) MASKED("vminps", "m", *bytes);
    else if (source == F32 && op == SUM) MASKED("vaddps", "m", *bytes);
    else total = combine_some(op, total, load_some(op, source, from, mask), mask);
    return total;
}

#endif
