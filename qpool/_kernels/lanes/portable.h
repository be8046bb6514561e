/* Primitives in vector extensions alone, for the types that an instruction set has no single instruction for. */

#define OUT_OF_LINE static __attribute__((noinline, unused, const)) /* Too long to copy into every loop. */

PRIMITIVE vec unordered(Type lane, vec a, vec b) {
    if (lane == F32) return (vec)((f32v)a != (f32v)a) | (vec)((f32v)b != (f32v)b);
    return (vec)((f64v)a != (f64v)a) | (vec)((f64v)b != (f64v)b);
}

PRIMITIVE vec extreme_by_comparing(int maximum, Type lane, vec a, vec b) {
    vec best = choose(maximum ? greater(lane, a, b) : greater(lane, b, a), a, b);
    return lane >= F32 ? best | unordered(lane, a, b) : best;
}

/* float32 from float16 bits held in 32-bit lanes. No step makes a subnormal, so flush-to-zero changes nothing. */
OUT_OF_LINE vec floats_from_half_bits(vec bits) {
    i32v magnitude = (i32v)bits & 0x7fff;
    i32v normal = (magnitude << 13) + (112 << 23);
    vec subnormal = (vec)((f32v)(normal + (1 << 23)) - 0x1p-14f);
    vec result = choose((vec)(magnitude < 0x0400), subnormal, (vec)(normal | ((magnitude >= 0x7c00) & 0x7f800000)));
    return result | (vec)(((u32v)bits & 0x8000) << 16);
}

/* float16 bits in 32-bit lanes, rounded to nearest even. Adding 0.5 lines a subnormal's bits up with the mantissa. */
OUT_OF_LINE vec half_bits_from_floats(vec floats) {
    i32v magnitude = (i32v)floats & 0x7fffffff;
    vec subnormal = (vec)((i32v)((f32v)magnitude + 0.5f) - 0x3f000000);
    vec normal = (vec)((magnitude - (112 << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13);
    vec special = (vec)(((magnitude > 0x7f800000) & 0x0200) | 0x7c00);
    vec finite = choose((vec)(magnitude < (113 << 23)), subnormal, normal);
    return choose((vec)(magnitude >= (143 << 23)), special, finite) | (vec)(((u32v)floats >> 16) & 0x8000);
}

#if VECTOR_BYTES == 16 /* Wider vectors are made of several pieces: see x86.h. */
PRIMITIVE vec load_pieces(const char *from, ptrdiff_t step) { return load(from); }
PRIMITIVE void store_pieces(char *to, ptrdiff_t step, vec v) { store(to, v); }

/* For each 16 bytes of `v`, the 16 that come before them (or after them) in a sequence of vectors. */
PRIMITIVE vec pieces_before(vec previous, vec v) { return previous; }
PRIMITIVE vec pieces_after(vec v, vec following) { return following; }

/* The even (or odd) pieces of `a`, and then those of `b`. */
PRIMITIVE vec alternate_pieces(int odd, vec a, vec b) { return odd ? b : a; }

PRIMITIVE vec join_through_memory(vec low, vec high, int skipped) { return load((char *)(vec[]){low, high} + skipped); }
#endif

PRIMITIVE vec shuffle_within_bytewise(vec v, vec order) {
    u8v result;
    for (int i = 0; i < VECTOR_BYTES; i++) result[i] = ((u8v)v)[i / 16 * 16 + ((u8v)order)[i]];
    return (vec)result;
}

PRIMITIVE void shuffle_bytewise(void *to, const void *from, const uint8_t *order) {
    for (int i = 0; i < 16; i++) ((uint8_t *)to)[i] = ((const uint8_t *)from)[order[i]];
}
