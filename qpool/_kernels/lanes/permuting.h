/* Primitives that only AVX-512 has instructions for. Their plain forms define them, and run only where it is emulated.
 *
 * Those named `some` take a mask with a bit for each lane, and memory under the other lanes is not touched. The lanes
 * are float32, except in `permute_some`, and in `load_some` and `take_in_some`, which have every tuned reduction. */

#define HAS_PERMUTE (VECTOR_BYTES == 64)

PRIMITIVE vec lane_numbers(void) {
    i32v numbers = {0};
    _Pragma("GCC unroll 16") for (int i = 0; i < VECTOR_BYTES / 4; i++) numbers[i] = i;
    return (vec)numbers;
}

#ifndef HAS_MASKS

#define can_permute_bytes() HAS_PERMUTE

/* Lanes of 1, 2 or 4 bytes, numbered through both vectors. Only the low bits of a number count. */
OUT_OF_LINE vec permute(int size, vec low, vec high, vec order) {
    vec both[] = {low, high}, result = {0};
    for (int at = 0; at < VECTOR_BYTES; at += size)
        memcpy((char *)&result + at, (char *)both + ((u8v)order)[at] * size % sizeof both, size);
    return result;
}

/* For lanes of 2 or 4 bytes. The others are zero. */
OUT_OF_LINE vec permute_some(int size, vec low, vec high, vec order, uint64_t mask) {
    u8v result = (u8v)permute(size, low, high, order);
    for (int at = 0; at < VECTOR_BYTES; at++) result[at] *= mask >> at / size & 1;
    return (vec)result;
}

PRIMITIVE vec permute_bytes(vec v, vec order) { return permute(1, v, v, order); }

/* Takes the 32-bit lanes from `count` further on, or back. `order` must hold their numbers too. */
PRIMITIVE vec shift_lanes(vec v, vec neighbour, int count, vec order) { return permute(4, v, neighbour, order); }

/* Moves the chosen lanes to the front. */
OUT_OF_LINE vec keep_some(vec v, uint64_t mask) {
    i32v kept = (i32v)v;
    for (int i = 0, count = 0; i < VECTOR_BYTES / 4; i++)
        if (mask >> i & 1) kept[count++] = ((i32v)v)[i];
    return (vec)kept;
}

/* For a count of up to 255. */
PRIMITIVE uint64_t lowest_bits(size_t count) { return count < 64 ? ((uint64_t)1 << count) - 1 : ~(uint64_t)0; }

/* The mask has a bit for each byte. */
static inline vec load_bytes(vec others, const char *from, uint64_t mask) {
    for (int at = 0; at < VECTOR_BYTES; at++)
        if (mask >> at & 1) ((char *)&others)[at] = from[at];
    return others;
}

static inline void store_bytes(char *to, vec v, uint64_t mask) {
    for (int at = 0; at < VECTOR_BYTES; at++)
        if (mask >> at & 1) to[at] = ((char *)&v)[at];
}

/* The other lanes are as if their elements were zero. */
OUT_OF_LINE vec load_some(Op op, Type source, const char *from, uint64_t mask) {
    vec elements = {0};
    for (int i = 0, size = size_of(source); i < VECTOR_BYTES / size_of(lane_of(op, source)); i++)
        if (mask >> i & 1) memcpy((char *)&elements + i * size, from + i * size, size);
    return load_lanes(op, source, &elements);
}

OUT_OF_LINE vec combine_chosen(Op op, Type lane, vec total, vec v, uint64_t mask) {
    vec chosen;
    for (int at = 0; at < VECTOR_BYTES; at++) ((int8_t *)&chosen)[at] = -(mask >> at / size_of(lane) & 1);
    return choose(chosen, combine(op, lane, total, v), total);
}

PRIMITIVE vec combine_some(Op op, vec total, vec v, uint64_t mask) { return combine_chosen(op, F32, total, v, mask); }

PRIMITIVE vec take_in_some(Op op, Type source, vec total, const char *from, uint64_t mask) {
    return combine_chosen(op, lane_of(op, source), total, load_some(op, source, from, mask), mask);
}

#else

/* x86-64-v4 leaves those instructions out, so they are in assembly. Intel has them from Ice Lake, and AMD from Zen 4. */
#define can_permute_bytes() __builtin_cpu_supports("avx512vbmi")

PRIMITIVE vec permute(int size, vec low, vec high, vec order) {
    if (size == 1) {
        __asm__("vpermt2b %2, %1, %0" : "+v"(low) : "v"(order), "v"(high));
        return low;
    }
    return size == 2 ? _mm512_permutex2var_epi16(low, order, high) : _mm512_permutex2var_epi32(low, order, high);
}

PRIMITIVE vec permute_some(int size, vec low, vec high, vec order, uint64_t mask) {
    if (size == 2) return _mm512_maskz_permutex2var_epi16(mask, low, order, high);
    return _mm512_maskz_permutex2var_epi32(mask, low, order, high);
}

PRIMITIVE vec permute_bytes(vec v, vec order) {
    __asm__("vpermb %2, %1, %0" : "=v"(v) : "v"(order), "v"(v));
    return v;
}

PRIMITIVE vec shift_lanes(vec v, vec neighbour, int count, vec order) {
    if (!__builtin_constant_p(count)) return permute(4, v, neighbour, order);
    vec low = count < 0 ? neighbour : v, high = count < 0 ? v : neighbour;
    __asm__("valignd %3, %1, %2, %0" : "=v"(v) : "v"(low), "v"(high), "i"(count & 15));
    return v;
}

PRIMITIVE uint64_t lowest_bits(size_t count) { return _bzhi_u64(-1, count); }
PRIMITIVE vec load_bytes(vec others, const char *from, uint64_t mask) { return _mm512_mask_loadu_epi8(others, mask, from); }
PRIMITIVE void store_bytes(char *to, vec v, uint64_t mask) { _mm512_mask_storeu_epi8(to, mask, v); }
PRIMITIVE vec keep_some(vec v, uint64_t mask) { return _mm512_mask_compress_epi32(v, mask, v); }

/* In assembly, since gcc never gives a masked instruction an operand in memory. */
#define MASKED(name, bits, place, operand) \
    __asm__(name " %2, %0, %0%{%1%}" : "+v"(total) : "Yk"((uint##bits##_t)mask), place(operand))
#define MASKED_LOAD(name, bits) __asm__(name " %2, %0%{%1%}%{z%}" : "=v"(v) : "Yk"((uint##bits##_t)mask), "m"(*bytes))

PRIMITIVE vec load_some(Op op, Type source, const char *from, uint64_t mask) {
    const char(*bytes)[VECTOR_BYTES] = (const void *)from;
    vec v;
    if (source == U8) MASKED_LOAD("vpmovzxbw", 32);
    else if (source == I8) MASKED_LOAD("vpmovsxbw", 32);
    else if (source == U16) MASKED_LOAD("vpmovzxwd", 16);
    else if (source == F16 && op < SUM) v = rank_halves(op, _mm512_maskz_loadu_epi16(mask, from));
    else if (source == F16) v = (vec)_mm512_cvtph_ps(_mm256_maskz_loadu_epi16(mask, from));
    else v = (vec)_mm512_maskz_loadu_ps(mask, from);
    return op == SQUARES ? multiply(F32, v, v) : v;
}

PRIMITIVE vec combine_some(Op op, vec total, vec v, uint64_t mask) {
    if (op == BARE_MAX) MASKED("vmaxps", 16, "v", v);
    else if (op == BARE_MIN) MASKED("vminps", 16, "v", v);
    else if (op >= SUM) MASKED("vaddps", 16, "v", v);
    else total = _mm512_mask_mov_epi32(total, mask, combine(op, F32, total, v));
    return total;
}

PRIMITIVE vec take_in_some(Op op, Type source, vec total, const char *from, uint64_t mask) {
    const char(*bytes)[VECTOR_BYTES] = (const void *)from;
#define EITHER(kind, bits) \
    if (op == MAX || op == BARE_MAX) MASKED("vpmax" kind, bits, "m", *bytes); else MASKED("vpmin" kind, bits, "m", *bytes)
    if (source == F32 && op == BARE_MAX) MASKED("vmaxps", 16, "m", *bytes);
    else if (source == F32 && op == BARE_MIN) MASKED("vminps", 16, "m", *bytes);
    else if (source == F32 && op == SUM) MASKED("vaddps", 16, "m", *bytes);
    else if (source == F16 && op == MAX) MASKED("vpmaxuw", 32, "v", load_some(op, source, from, mask));
    else if (source == F16 && op == MIN) MASKED("vpminuw", 32, "v", load_some(op, source, from, mask));
    else if (source >= F16) total = combine_some(op, total, load_some(op, source, from, mask), mask);
    else if (op >= SUM) total = add(lane_of(op, source), total, load_some(op, source, from, mask));
    else if (source == U8) EITHER("ub", 64);
    else if (source == I8) EITHER("sb", 64);
    else EITHER("uw", 32);
    return total;
}

#endif
