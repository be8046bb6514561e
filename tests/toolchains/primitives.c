/* Prints a checksum of each lane primitive's results on fixed input, so that two builds can be compared. */

#include <stdio.h>

#include "lanes/lanes.h"

enum { ROUNDS = 4000 };

static uint64_t state, checksum;
static uint8_t memory[4 * VECTOR_BYTES];

static void refill(void) {
    static const uint8_t edges[] = {0, 0, 0x80, 0x7f, 0xff, 0xff, 0x7c, 0xf0};
    for (unsigned i = 0; i < sizeof memory; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        memory[i] = state >> 63 ? edges[state >> 40 & 7] : state >> 48;
    }
}

/* A NaN's payload and a zero's sign are unspecified. */
static void record(Type lane, vec v) {
    if (lane >= F32) v = add(lane, v | unordered(lane, v, v), (vec){0}) | unordered(lane, v, v);
    for (int i = 0; i < VECTOR_BYTES; i++) checksum = (checksum ^ ((u8v)v)[i]) * 1099511628211u;
}

static vec halves_and_back(vec floats) {
    store_halves(memory, floats);
    return load_widened(F16, F32, memory);
}

static vec shuffled(vec order) {
    vec result = {0};
    shuffle_bytes(&result, memory + VECTOR_BYTES, (const uint8_t *)&order);
    return result;
}

static vec contest(Type lane, vec a, vec b) {
    vec label = splat_i32(0);
    challenge(MAX, lane, a, splat_i32(1), &b, &label);
    return label;
}

#define CHECK(lane, expression)                                                      \
    state = checksum = 1;                                                            \
    for (int round = 0; round < ROUNDS; round++) {                                   \
        refill();                                                                    \
        vec a = load(memory), b = load(memory + VECTOR_BYTES);                       \
        record(lane, expression);                                                    \
    }                                                                                \
    printf("%s, type %d, variant %d: %016llx\n", #expression, type, flag, (unsigned long long)checksum)

int main(void) {
    for (int flag = 0; flag < 2; flag++) {
        for (Type type = U8; type <= F64; type++) {
            if (type == I128) continue;
            Type lane = lane_of(MAX, type);
            CHECK(lane, combine(flag ? MAX : MIN, lane, load_lanes(MAX, type, memory), b));
            CHECK(U8, in_order(alternate(flag, size_of(type), a, b)));
            CHECK(U8, interleave_within(flag, size_of(type), a, b));
            if (type <= I16) {
                CHECK(U8, load_lanes(flag ? SUM : WIDE_SUM, type, memory + 1));
                CHECK(U8, pair_sums(type, a));
            }
            if (type == U8) CHECK(U8, flag ? byte_sums(a) : add_with_carry(a, b));
            if (type == U16 || type == I32) {
                CHECK(U8, multiply_high(type, a, type == U16 ? b : splat(type, ((i32v)b)[0])));
                CHECK(U8, interleave(flag, size_of(type), a, b));
                CHECK(U8, narrow(size_of(type) / 2, shift_right(type, 0, a, 4 * size_of(type)), shift_right(type, 0, b, 4 * size_of(type))));
                CHECK(U8, saturate(size_of(type) / 2, shift_right(type, 1, a, flag * 4 * size_of(type)), b));
            }
            if (type == search_lane(type) && type != I128) {
                CHECK(U8, contest(type, a, b));
                CHECK(U8, even_then_odd(size_of(type), a, b));
            }
            if (type == I32 || type == F32) {
                CHECK(U8, widen_half(flag, a));
            }
            if (type == F32) {
                CHECK(F32, root_f32(a));
                CHECK(F32, halves_and_back(flag ? a : (a & splat_i32(0x8fffffff)) | splat_i32(0x30000000)));
                CHECK(U8, shuffle_within(a, b & splat(U16, 0x0f0f)));
                CHECK(U8, move_words_or_zero(a, b & splat_i32(INT32_MIN | (VECTOR_BYTES / 4 - 1))));
                CHECK(U8, join_pieces(a, b, ((u8v)a)[0] % 17));
                CHECK(U8, flag ? join_pieces(a, b, 3) : join_pieces(a, b, 12) ^ join_pieces(a, b, 16));
                for (int first = 0; first < 3; first++) {
                    CHECK(U8, every_third(flag ? 16 : 4, first, a, b, load(memory + 2 * VECTOR_BYTES)));
                    CHECK(U8, every_third(8, first, a, b, load(memory + 2 * VECTOR_BYTES)));
                }
                CHECK(U8, sort_thirds(1 + flag, mix_thirds(1 + flag, 0, a, b, load(memory + 2 * VECTOR_BYTES))));
                CHECK(U8, shuffled(a & splat(U16, 0x1f1f)));
            }
        }
    }
    return 0;
}
