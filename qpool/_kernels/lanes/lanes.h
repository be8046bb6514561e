/* Lane-wise primitives on one vector register. Every Type, Op and size argument is a constant once inlined.
 *
 * The compiler's vector extensions do what they do well. portable.h holds the rest in plain C, and x86.h and neon.h
 * replace those pieces where the instruction set has something better. */
#ifndef QPOOL_LANES_H
#define QPOOL_LANES_H

#include <math.h>
#include <stddef.h>

#include "types.h"

/* The loops are written once, with the reduction as an argument, and specialised by inlining. */
#undef CYTHON_INLINE
#define CYTHON_INLINE FORCED_INLINE

#ifndef VECTOR_BYTES
#define VECTOR_BYTES 16
#endif

/* The registers that a loop may fill with totals. */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define RUN_VECTORS 28
#else
#define RUN_VECTORS 14
#endif

#define VECTOR_OF(element, name) typedef element name __attribute__((vector_size(VECTOR_BYTES)))
VECTOR_OF(long long, vec);
VECTOR_OF(uint8_t, u8v);
VECTOR_OF(int8_t, i8v);
VECTOR_OF(uint16_t, u16v);
VECTOR_OF(int16_t, i16v);
VECTOR_OF(uint32_t, u32v);
VECTOR_OF(int32_t, i32v);
VECTOR_OF(uint64_t, u64v);
VECTOR_OF(float, f32v);
VECTOR_OF(double, f64v);

#ifdef __x86_64__
#define is_zen3() (__builtin_cpu_is("amdfam19h") && !__builtin_cpu_supports("avx512f"))
#define is_zen4() (__builtin_cpu_is("amdfam19h") && __builtin_cpu_supports("avx512f"))
#define is_intel() __builtin_cpu_is("intel")
#else
#define is_intel() 0
#define is_zen3() 0
#define is_zen4() 0
#endif

typedef struct { uint16_t bits; } half_t;

#define type_of(pointer)                                                                                  \
    _Generic(*(pointer), uint8_t: U8, int8_t: I8, uint16_t: U16, int16_t: I16, uint32_t: U32, int32_t: I32, \
             uint64_t: U64, int64_t: I64, __int128: I128, half_t: F16, float: F32, double: F64)

PRIMITIVE vec load(const void *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* gcc sometimes takes a vector that was loaded as integers through the stack, to use it as floats. */
PRIMITIVE vec load_floats(const void *from) {
    typedef f32v unaligned __attribute__((aligned(1)));
    return (vec)*(const unaligned *)from;
}

/* For a vector with several uses, each of which gcc would otherwise give a load of its own. */
PRIMITIVE vec load_once(const void *from) {
    typedef vec unaligned __attribute__((aligned(1)));
    return *(const volatile unaligned *)from;
}

PRIMITIVE void store(void *to, vec v) { memcpy(to, &v, sizeof v); }

PRIMITIVE vec splat_i32(int32_t value) { return (vec)((i32v){0} + value); }
PRIMITIVE vec splat_i64(int64_t value) { return (vec){0} + value; }
PRIMITIVE vec splat_f32(float value) { return (vec)(value - (f32v){0}); }
PRIMITIVE vec splat_f64(double value) { return (vec)(value - (f64v){0}); }

/* All ones in the first `count` bytes, for a count of 0 to VECTOR_BYTES. */
PRIMITIVE vec leading_bytes(int count) {
    static const int64_t edge[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return load((const char *)edge + 64 - count);
}

PRIMITIVE vec trailing_bytes(int count) { return ~leading_bytes(VECTOR_BYTES - count); }

/* Into the second-level cache. */
PRIMITIVE void prefetch_far(const void *source) { __builtin_prefetch(source, 0, 2); }

/* gcc schedules no instruction across this. */
PRIMITIVE void keep_order(void) { __asm__ volatile(""); }

/* Hides how a pointer was computed, so that gcc does not keep one running pointer for every offset from it. */
PRIMITIVE const char *opaque(const char *pointer) {
    __asm__("" : "+r"(pointer));
    return pointer;
}

/* Stops gcc from keeping a loop's total twice, as a `vec` and in the type of its lanes, where registers are few. */
PRIMITIVE vec opaque_vector(vec v) {
#if VECTOR_BYTES == 32
    __asm__("" : "+x"(v));
#endif
    return v;
}

PRIMITIVE vec greater(Type lane, vec a, vec b) {
    switch (lane) {
    case U8: return (vec)((u8v)a > (u8v)b);
    case I8: return (vec)((i8v)a > (i8v)b);
    case U16: return (vec)((u16v)a > (u16v)b);
    case I16: return (vec)((i16v)a > (i16v)b);
    case U32: return (vec)((u32v)a > (u32v)b);
    case I32: return (vec)((i32v)a > (i32v)b);
    case U64: return (vec)((u64v)a > (u64v)b);
    case F32: return (vec)((f32v)a > (f32v)b);
    case F64: return (vec)((f64v)a > (f64v)b);
    default: return (vec)(a > b);
    }
}

PRIMITIVE vec equal_i32(vec a, vec b) { return (vec)((i32v)a == (i32v)b); }
PRIMITIVE vec is_number(Type lane, vec v) { return lane == F32 ? (vec)((f32v)v == (f32v)v) : (vec)((f64v)v == (f64v)v); }
PRIMITIVE vec both(vec a, vec b) { return a & b; }
PRIMITIVE vec exclusive_or(vec a, vec b) { return a ^ b; }
PRIMITIVE vec choose(vec mask, vec yes, vec no) { return (mask & yes) | (~mask & no); }

/* In lanes of up to 64 bits. */
PRIMITIVE vec add(Type lane, vec a, vec b) {
    if (lane == F32) return (vec)((f32v)a + (f32v)b);
    if (lane == F64) return (vec)((f64v)a + (f64v)b);
    switch (size_of(lane)) {
    case 1: return (vec)((u8v)a + (u8v)b);
    case 2: return (vec)((u16v)a + (u16v)b);
    case 4: return (vec)((u32v)a + (u32v)b);
    default: return (vec)((u64v)a + (u64v)b);
    }
}

/* In lanes of up to 32 bits, as an integer. */
PRIMITIVE vec splat(Type lane, int32_t value) {
    if (size_of(lane) == 1) return (vec)((u8v){0} + (uint8_t)value);
    return size_of(lane) == 2 ? (vec)((u16v){0} + (uint16_t)value) : splat_i32(value);
}

/* These four take 16- or 32-bit integer lanes, and the first also floats. */
PRIMITIVE vec subtract(Type lane, vec a, vec b) {
    if (lane >= F32) return lane == F32 ? (vec)((f32v)a - (f32v)b) : (vec)((f64v)a - (f64v)b);
    return size_of(lane) == 2 ? (vec)((u16v)a - (u16v)b) : (vec)((u32v)a - (u32v)b);
}

PRIMITIVE vec shift_left(Type lane, vec v, int bits) {
    return size_of(lane) == 2 ? (vec)((u16v)v << bits) : (vec)((u32v)v << bits);
}

PRIMITIVE vec shift_right(Type lane, int keep_sign, vec v, int bits) {
    if (keep_sign) return size_of(lane) == 2 ? (vec)((i16v)v >> bits) : (vec)((i32v)v >> bits);
    return size_of(lane) == 2 ? (vec)((u16v)v >> bits) : (vec)((u32v)v >> bits);
}

PRIMITIVE vec add_halves(Type lane, int is_signed, vec v) {
    int bits = 4 * size_of(lane);
    return add(lane, shift_right(lane, is_signed, v, bits), shift_right(lane, is_signed, shift_left(lane, v, bits), bits));
}

PRIMITIVE vec floats_from_i32(vec v) { return (vec)__builtin_convertvector((i32v)v, f32v); }
PRIMITIVE vec divide_f32(vec a, vec b) { return (vec)((f32v)a / (f32v)b); }
PRIMITIVE vec divide_f64(vec a, vec b) { return (vec)((f64v)a / (f64v)b); }

PRIMITIVE vec root_f64(vec v) {
    f64v result = {0};
    for (int i = 0; i < VECTOR_BYTES / 8; i++) result[i] = sqrt(((f64v)v)[i]);
    return (vec)result;
}

PRIMITIVE vec multiply(Type lane, vec a, vec b) {
    return lane == F32 ? (vec)((f32v)a * (f32v)b) : (vec)((f64v)a * (f64v)b);
}

/* The lower half of each product, in 16- or 32-bit lanes. */
PRIMITIVE vec multiply_low(Type lane, vec a, vec b) {
    return size_of(lane) == 2 ? (vec)((u16v)a * (u16v)b) : (vec)((u32v)a * (u32v)b);
}

#include "portable.h"
#if defined(QPOOL_PORTABLE_LANES)
#include "plain.h"
#elif defined(__x86_64__)
#include "x86.h"
#elif defined(__aarch64__)
#include "neon.h"
#else
#include "plain.h"
#endif

#ifndef HAS_BARE_EXTREMES /* Elsewhere `extreme` keeps a NaN at no cost, so loops for BARE_MAX would only be copies. */
#define HAS_BARE_EXTREMES 0
#endif

#ifndef HAS_STREAMING_STORES /* To an aligned address. Other threads see such stores only after finish_stores. */
PRIMITIVE void store_past_cache(void *to, vec v) { store(to, v); }
PRIMITIVE void finish_stores(void) {}
#endif

#ifndef HAS_DOUBLE_CONVERSIONS
PRIMITIVE vec doubles_from_i32(int second, vec v) { /* From the first (or second) half of the lanes. */
    int32_t half __attribute__((vector_size(VECTOR_BYTES / 2)));
    memcpy(&half, (char *)&v + second * sizeof half, sizeof half);
    return (vec)__builtin_convertvector(half, f64v);
}

PRIMITIVE vec round_to_f32(vec v) { /* In float64 lanes. */
    typedef float singles __attribute__((vector_size(VECTOR_BYTES / 2)));
    return (vec)__builtin_convertvector(__builtin_convertvector((f64v)v, singles), f64v);
}
#endif

#ifndef HAS_MULTIPLYING_ADD
PRIMITIVE vec add_beside_conversions(vec a, vec b) { return add(F32, a, b); }
#endif

#ifndef HAS_BLEND /* For 32-bit lanes, and `blend` for wider ones too. */
PRIMITIVE vec not_at_most(vec a, vec b) { return ~(vec)((f32v)a <= (f32v)b); }
PRIMITIVE vec blend(vec mask, vec yes, vec no) { return choose(mask, yes, no); }
#endif

#ifndef HAS_MASKS
/* Writes the first `size` bytes, which must be from none to a vector's. Here that is two overlapping moves. */
PRIMITIVE void store_leading(char *to, vec v, ptrdiff_t size) {
    _Pragma("GCC unroll 6") for (int move = VECTOR_BYTES / 2; move > 0; move /= 2) if (size >= move) {
        memcpy(to, &v, move);
        memcpy(to + size - move, (char *)&v + size - move, move);
        return;
    }
}

/* For lanes of 32 or 64 bits. */
PRIMITIVE vec where_greater(Type lane, vec a, vec b, vec yes, vec no) { return blend(greater(lane, a, b), yes, no); }

/* The low `size` bytes, 1 or 2, of each 32-bit lane. They come first in the result. */
PRIMITIVE vec low_parts(int size, vec v) {
#if VECTOR_BYTES == 32
    v = shuffle_within(v, splat_i64(size == 1 ? 0x0c080400 : 0x0d0c090805040100));
    return interleave_within(0, 4 * size, v, pieces_after(v, v));
#else
    v = in_order(alternate(0, 2, v, v));
    return size == 1 ? in_order(alternate(0, 1, v, v)) : v;
#endif
}
#endif

/* The value that leaves any other unchanged under `op`. */
PRIMITIVE vec identity(Op op, Type lane) {
    int low = op == MAX || op == BARE_MAX;
    vec lowest = {0};
    if (op >= SUM) return lowest;
    if (lane == F32) return splat_f32(low ? -INFINITY : INFINITY);
    if (lane == F64) return (vec)((f64v){0} + (low ? -HUGE_VAL : HUGE_VAL));
    if (lane == I8) lowest = (vec)((i8v){0} + INT8_MIN);
    if (lane == I16) lowest = (vec)((i16v){0} + INT16_MIN);
    if (lane == I32) lowest = splat_i32(INT32_MIN);
    if (lane == I64) lowest = splat_i64(INT64_MIN);
    return low ? lowest : ~lowest;
}

/* In 128-bit lanes, which gcc would take through memory one by one, and stall on loading them again. */
PRIMITIVE vec add_with_carry(vec a, vec b) {
    vec sum = add(U64, a, b), carries = (vec)((u64v)((a & b) | ((a | b) & ~sum)) >> 63);
    return add(U64, sum, interleave_within(0, 8, (vec){0}, carries));
}

/* gcc compiles each loop for any reduction before it specialises it, so a switch in `combine` would be copied whole to
 * every use. A lookup is as small as one case. It too is gone in the end, if `op` and `lane` follow from inlining alone,
 * and not from a loop's counter. */
#define EACH_LANE_TYPE(X) X(U8) X(I8) X(U16) X(I16) X(U32) X(I32) X(U64) X(I64) X(I128) X(F32) X(F64)
#define COMBINER static FORCED_INLINE __attribute__((const)) vec
#define DEFINE_COMBINERS(lane)                                                           \
    COMBINER combine_max_##lane(vec a, vec b) { return extreme(1, 1, lane, a, b); }      \
    COMBINER combine_min_##lane(vec a, vec b) { return extreme(0, 1, lane, a, b); }      \
    COMBINER combine_bare_max_##lane(vec a, vec b) { return extreme(1, 0, lane, a, b); } \
    COMBINER combine_bare_min_##lane(vec a, vec b) { return extreme(0, 0, lane, a, b); } \
    COMBINER combine_sum_##lane(vec a, vec b) { return lane == I128 ? add_with_carry(a, b) : add(lane, a, b); }
#define LIST_COMBINERS(lane) \
    [lane] = {combine_max_##lane, combine_min_##lane, combine_bare_max_##lane, combine_bare_min_##lane, combine_sum_##lane},

EACH_LANE_TYPE(DEFINE_COMBINERS)
static __typeof__(&combine_max_U8) const combiners[][SUM + 1] = {EACH_LANE_TYPE(LIST_COMBINERS)};

PRIMITIVE vec combine(Op op, Type lane, vec a, vec b) { return combiners[lane][op < SUM ? op : SUM](a, b); }

/* Puts float16 in the order of signed integers, or back. That leaves 1023 NaNs at either end. */
PRIMITIVE vec reverse_negatives(vec v) { return v ^ (vec)((u16v)((i16v)v >> 15) & 0x7fff); }

/* The rank of a float16 is its place in an order that starts or ends with the identity, and in which every NaN wins. */
PRIMITIVE vec rank_offset(Op op) { return splat(U16, op == MAX ? 0x8000 - 1023 : 0x8000 + 1023); }
PRIMITIVE vec rank_halves(Op op, vec v) { return add(U16, reverse_negatives(v), rank_offset(op)); }
PRIMITIVE vec unrank_halves(Op op, vec v) { return reverse_negatives(subtract(U16, v, rank_offset(op))); }

/* One vector of lanes from elements of type `source`, ready to combine. */
PRIMITIVE vec load_lanes(Op op, Type source, const void *from) {
    Type lane = lane_of(op, source);
    if (source == F16 && op < SUM) return rank_halves(op, load_once(from));
    vec v = source == F32 ? load_floats(from) : lane == source ? load(from) : load_widened(source, lane, from);
    return op == SQUARES ? multiply(lane, v, v) : v;
}

/* As `combine`, in a loop that loads elements of type `source`. */
PRIMITIVE vec combine_lanes_of(Op op, Type source, vec a, vec b) {
    return op == SUM && source == F16 ? add_beside_conversions(a, b) : combine(op, lane_of(op, source), a, b);
}

PRIMITIVE vec take_in(Op op, Type source, vec total, const void *from) {
    return combine_lanes_of(op, source, total, load_lanes(op, source, from));
}

/* One round of an argmax in lanes of 32 or 64 bits: `value` and its label take over if it is greater or, under MAX, the
 * first NaN. BARE_MAX is quicker, as the next round need not wait for the comparison. */
PRIMITIVE void challenge(Op op, Type lane, vec value, vec label, vec *best, vec *best_label) {
    if (lane >= F32 && op == MAX) {
        vec wins = lane == F32 ? not_at_most(value, *best) & (vec)((f32v)*best == (f32v)*best)
                               : ~(vec)((f64v)value <= (f64v)*best) & (vec)((f64v)*best == (f64v)*best);
        *best_label = blend(wins, label, *best_label);
        *best = blend(wins, value, *best);
    } else {
        *best_label = where_greater(lane, value, *best, label, *best_label);
        *best = lane == I64 || lane == U64 ? where_greater(lane, value, *best, value, *best) : combine(op, lane, value, *best);
    }
}

/* What `masked` needs to keep the lanes that are all ones in `inside`, and give the identity in the others.
 * The opposite extreme does that in one instruction, unless a NaN has to be kept in or out. */
PRIMITIVE int masks_by_extreme(Op op, Type lane) { return op < SUM && (lane < F32 || op > MIN); }

PRIMITIVE vec make_mask(Op op, Type lane, vec inside) {
    return masks_by_extreme(op, lane) ? choose(inside, identity(op ^ 1, lane), identity(op, lane)) : inside;
}

PRIMITIVE vec masked(Op op, Type lane, vec v, vec mask) {
    return masks_by_extreme(op, lane) ? combine(op ^ 1, lane, mask, v) : choose(mask, v, identity(op, lane));
}

/* As `alternate` for lanes of 4 or 8 bytes, but with the even lanes of `a` and the odd lanes of `b`. */
PRIMITIVE vec even_then_odd(int size, vec a, vec b) {
    return alternate(0, size, a, size == 8 ? alternate(1, 8, b, b) : (vec)((u64v)b >> 32));
}

/* Every third lane of 4 to 16 bytes in three vectors, from lane `first`. No two are at the same place in their vectors. */
PRIMITIVE vec every_third(int size, int first, vec a, vec b, vec c) {
    int words = size / 4, lanes = VECTOR_BYTES / size;
    i32v in_a = {0}, in_b = {0}, result = {0};
    _Pragma("GCC unroll 16") for (int i = 0; i < VECTOR_BYTES / 4; i++)
        in_a[i] = -(i / words % 3 == first), in_b[i] = -((i / words + lanes) % 3 == first);
    i32v mixed = (i32v)blend((vec)in_a, a, blend((vec)in_b, b, c));
    _Pragma("GCC unroll 16") for (int i = 0; i < VECTOR_BYTES / 4; i++)
        result[i] = mixed[(i / words * 3 + first) % lanes * words + i % words];
    return (vec)result;
}

#define IN_EACH_PIECE(...) {__VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__}

/* The same for lanes of 1 or 2 bytes, and for each 16 bytes by themselves. The lanes are left at their places. */
PRIMITIVE vec mix_thirds(int size, int first, vec a, vec b, vec c) {
    static const uint8_t phases[2][64] = {
        IN_EACH_PIECE(0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0),
        IN_EACH_PIECE(0, 0, 1, 1, 2, 2, 0, 0, 1, 1, 2, 2, 0, 0, 1, 1),
    };
    u8v phase = (u8v)load(phases[size - 1]);
    uint8_t in_a = first, in_b = (first + 3 - 16 / size % 3) % 3;
    return choose((vec)(phase == in_a), a, choose((vec)(phase == in_b), b, c));
}

/* Sorts the lanes that `mix_thirds` gives for a `first` of 0. */
PRIMITIVE vec sort_thirds(int size, vec v) {
    static const uint8_t orders[2][64] = {
        IN_EACH_PIECE(0, 3, 6, 9, 12, 15, 2, 5, 8, 11, 14, 1, 4, 7, 10, 13),
        IN_EACH_PIECE(0, 1, 6, 7, 12, 13, 2, 3, 8, 9, 14, 15, 4, 5, 10, 11),
    };
    return shuffle_within(v, load(orders[size - 1]));
}

#ifndef HAS_GATHER
/* The lanes of an argmax, from the elements at some offsets. */
PRIMITIVE vec gather_listed(Type source, const char *from, const ptrdiff_t *offsets) {
    i32v lanes = {0};
    u64v wide = {0};
    for (int i = 0; i < VECTOR_BYTES / size_of(search_lane(source)); i++) {
        uint64_t bits = read_bits(from + offsets[i], size_of(source));
        if (size_of(source) == 8) wide[i] = bits;
        else lanes[i] = source == I8 ? (int8_t)bits : source == I16 ? (int16_t)bits : (int32_t)bits;
    }
    return size_of(source) == 8 ? (vec)wide : source == F16 ? floats_from_half_bits((vec)lanes) : (vec)lanes;
}
#endif

PRIMITIVE vec gather_lanes(Type source, const char *from, ptrdiff_t step) {
    ptrdiff_t offsets[VECTOR_BYTES / 4];
    _Pragma("GCC unroll 16") for (int i = 0; i < VECTOR_BYTES / 4; i++) offsets[i] = i * (size_t)step;
    return gather_listed(source, from, offsets);
}

#include "permuting.h"

/* The 32-bit lanes of `v` whose numbers `order` holds. */
PRIMITIVE vec move_words(vec v, vec order) {
#if VECTOR_BYTES == 64
    return _mm512_permutexvar_epi32(order, v);
#elif VECTOR_BYTES == 32
    return _mm256_permutevar8x32_epi32(v, order);
#else
    return shuffle_within(v, (vec)(((u32v)order & 3) * 0x04040404 + 0x03020100));
#endif
}

/* The same, but a negative number gives zero. */
PRIMITIVE vec move_words_or_zero(vec v, vec order) {
#ifdef HAS_MASKS
    return _mm512_maskz_permutexvar_epi32(_mm512_cmpgt_epi32_mask(order, splat_i32(-1)), order, v);
#else
    return move_words(v, order) & greater(I32, order, splat_i32(-1));
#endif
}

#endif
