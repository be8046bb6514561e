/* The element types and reductions that the planner, the driver and the lane primitives share. */
#ifndef QPOOL_TYPES_H
#define QPOOL_TYPES_H

#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "qpool needs a little-endian CPU"
#endif

typedef enum Type { U8, I8, U16, I16, U32, I32, U64, I64, I128, F16, F32, F64 } Type;

/* BARE_MAX and BARE_MIN may drop a NaN: the driver uses them only while it watches for one.
 * SUM adds bytes in 16-bit lanes and any other type in its own; WIDE_SUM adds 8- and 16-bit types in 32-bit lanes. */
typedef enum Op { MAX, MIN, BARE_MAX, BARE_MIN, SUM, WIDE_SUM, SQUARES } Op;

#ifdef QPOOL_UNSPECIALISED /* For tests: builds several times faster, and runs several times slower. */
#define FORCED_INLINE inline
#else
#define FORCED_INLINE inline __attribute__((always_inline))
#endif
#define PRIMITIVE static FORCED_INLINE

PRIMITIVE int size_of(Type type) {
    return type <= I8 ? 1 : type <= I16 || type == F16 ? 2 : type <= I32 || type == F32 ? 4 : type == I128 ? 16 : 8;
}

/* The type in which `op` holds elements of type `source`. An extreme holds the ranks of float16. */
PRIMITIVE Type lane_of(Op op, Type source) {
    if (source == F16) return op < SUM ? U16 : F32;
    if (op == WIDE_SUM) return I32;
    if (op == SUM && source <= I8) return source == U8 ? U16 : I16;
    return source;
}

/* Whether the loops for special window shapes are compiled for this reduction. Each costs build time. */
PRIMITIVE int is_tuned(Op op, Type source) {
    if (source == F16 || source == F32) return 1;
    return op == WIDE_SUM ? source == U16 : source <= U16;
}

/* The type in which an argmax compares elements. */
PRIMITIVE Type search_lane(Type type) { return type == F16 ? F32 : type <= I16 ? I32 : type; }

/* The most neighbours that two rounds of register shifts can combine, as no shift passes 16 bytes. */
PRIMITIVE int widest_spread(Type lane) { return size_of(lane) == 1 ? 16 : size_of(lane) == 2 ? 12 : 8; }

PRIMITIVE uint64_t swap_bytes(uint64_t bits, int size) {
    return size == 8 ? __builtin_bswap64(bits) : size == 4 ? __builtin_bswap32(bits) : size == 2 ? __builtin_bswap16(bits) : bits;
}

/* One element of any alignment, as an unsigned number. */
PRIMITIVE uint64_t read_bits(const char *from, int size) {
    union { uint8_t u8; uint16_t u16; uint32_t u32; uint64_t u64; } element;
    if (size == 1) return memcpy(&element, from, 1), element.u8;
    if (size == 2) return memcpy(&element, from, 2), element.u16;
    if (size == 4) return memcpy(&element, from, 4), element.u32;
    return memcpy(&element, from, 8), element.u64;
}

PRIMITIVE void write_bits(char *to, uint64_t bits, int size) {
    if (size == 1) memcpy(to, &(uint8_t){bits}, 1);
    else if (size == 2) memcpy(to, &(uint16_t){bits}, 2);
    else if (size == 4) memcpy(to, &(uint32_t){bits}, 4);
    else memcpy(to, &bits, 8);
}

#endif
