/* The primitives of plain.h for NEON on AArch64. */

#include <arm_neon.h>

#define HAS_BYTE_SHUFFLE 1

/* NEON's float maximum and minimum propagate NaN, so they are always careful. */
PRIMITIVE vec extreme(int maximum, int careful, Type lane, vec a, vec b) {
#define EXTREME(kind, type) (maximum ? (vec)vmaxq_##kind((type)a, (type)b) : (vec)vminq_##kind((type)a, (type)b))
    switch (lane) {
    case U8: return EXTREME(u8, uint8x16_t);
    case I8: return EXTREME(s8, int8x16_t);
    case U16: return EXTREME(u16, uint16x8_t);
    case I16: return EXTREME(s16, int16x8_t);
    case U32: return EXTREME(u32, uint32x4_t);
    case I32: return EXTREME(s32, int32x4_t);
    case F32: return EXTREME(f32, float32x4_t);
    case F64: return EXTREME(f64, float64x2_t);
    default: return extreme_by_comparing(maximum, lane, a, b);
    }
}

PRIMITIVE vec load_widened(Type source, Type lane, const void *from) {
    uint8x8_t half;
    if (size_of(lane) == 4 * size_of(source)) {
        uint32_t quarter;
        memcpy(&quarter, from, sizeof quarter);
        half = (uint8x8_t)vdup_n_u32(quarter);
        if (source == U8) return (vec)vmovl_u16(vget_low_u16(vmovl_u8(half)));
        return (vec)vmovl_s16(vget_low_s16(vmovl_s8((int8x8_t)half)));
    }
    half = vld1_u8(from);
    switch (source) {
    case U8: return (vec)vmovl_u8(half);
    case I8: return (vec)vmovl_s8((int8x8_t)half);
    case U16: return (vec)vmovl_u16((uint16x4_t)half);
    case I16: return (vec)vmovl_s16((int16x4_t)half);
    default: return (vec)vcvt_f32_f16((float16x4_t)half);
    }
}

PRIMITIVE vec pair_sums(Type source, vec v) {
    switch (source) {
    case U8: return (vec)vpaddlq_u8((uint8x16_t)v);
    case I8: return (vec)vpaddlq_s8((int8x16_t)v);
    case U16: return (vec)vpaddlq_u16((uint16x8_t)v);
    default: return (vec)vpaddlq_s16((int16x8_t)v);
    }
}

#define BYTES_IN_A_SUM 2
PRIMITIVE vec byte_sums(vec v) { return pair_sums(U8, v); }

PRIMITIVE vec multiply_high(Type lane, vec v, vec factor) {
    if (size_of(lane) == 2) {
        uint16x8_t a = (uint16x8_t)v, b = (uint16x8_t)factor;
        return (vec)vuzp2q_u16((uint16x8_t)vmull_u16(vget_low_u16(a), vget_low_u16(b)), (uint16x8_t)vmull_high_u16(a, b));
    }
    uint32x4_t a = (uint32x4_t)v, b = (uint32x4_t)factor;
    return (vec)vuzp2q_u32((uint32x4_t)vmull_u32(vget_low_u32(a), vget_low_u32(b)), (uint32x4_t)vmull_high_u32(a, b));
}

PRIMITIVE vec interleave(int second, int size, vec a, vec b) {
#define ZIP(kind, type) (second ? (vec)vzip2q_##kind((type)a, (type)b) : (vec)vzip1q_##kind((type)a, (type)b))
    switch (size) {
    case 1: return ZIP(u8, uint8x16_t);
    case 2: return ZIP(u16, uint16x8_t);
    case 4: return ZIP(u32, uint32x4_t);
    default: return ZIP(u64, uint64x2_t);
    }
}

PRIMITIVE vec interleave_within(int second, int size, vec a, vec b) { return interleave(second, size, a, b); }

PRIMITIVE vec shuffle_within(vec v, vec order) { return (vec)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)order); }

PRIMITIVE vec join_pieces(vec low, vec high, int skipped) {
    uint8x16_t order = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    if (!__builtin_constant_p(skipped) || skipped == 16)
        return (vec)vqtbl2q_u8((uint8x16x2_t){{(uint8x16_t)low, (uint8x16_t)high}}, order + (uint8_t)skipped);
    __asm__("ext %0.16b, %1.16b, %2.16b, %3" : "=w"(low) : "w"(low), "w"(high), "i"(skipped));
    return low;
}

PRIMITIVE vec alternate(int odd, int size, vec a, vec b) {
#define UNZIP(kind, type) (odd ? (vec)vuzp2q_##kind((type)a, (type)b) : (vec)vuzp1q_##kind((type)a, (type)b))
    switch (size) {
    case 1: return UNZIP(u8, uint8x16_t);
    case 2: return UNZIP(u16, uint16x8_t);
    case 4: return UNZIP(u32, uint32x4_t);
    default: return UNZIP(u64, uint64x2_t);
    }
}

PRIMITIVE vec in_order(vec v) { return v; }
PRIMITIVE vec narrow(int size, vec a, vec b) { return alternate(0, size, a, b); }
PRIMITIVE vec twice_in_order(vec v) { return v; }

PRIMITIVE vec saturate(int size, vec a, vec b) {
    if (size == 1) return (vec)vqmovn_high_s16(vqmovn_s16((int16x8_t)a), (int16x8_t)b);
    return (vec)vqmovn_high_s32(vqmovn_s32((int32x4_t)a), (int32x4_t)b);
}

PRIMITIVE vec widen_half(int second, vec v) { return interleave(second, 4, v, (vec){0}); }

PRIMITIVE vec root_f32(vec v) { return (vec)vsqrtq_f32((float32x4_t)v); }

PRIMITIVE void store_halves(void *to, vec floats) { vst1_u8(to, (uint8x8_t)vcvt_f16_f32((float32x4_t)floats)); }

PRIMITIVE void shuffle_bytes(void *to, const void *from, const uint8_t *order) {
    uint8x16x2_t table = {{vld1q_u8(from), vld1q_u8((const uint8_t *)from + 16)}};
    vst1q_u8(to, vqtbl2q_u8(table, vld1q_u8(order)));
}
