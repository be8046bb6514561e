/* The primitives of plain.h for SSE2 (16-byte vectors), AVX2 (32) and AVX-512 (64). */

#include <immintrin.h>

#define HAS_BYTE_SHUFFLE (VECTOR_BYTES > 16)
#define HAS_BARE_EXTREMES 1

#if VECTOR_BYTES == 64
#define X86(name) _mm512_##name
typedef __m256i half_vector;
#elif VECTOR_BYTES == 32
#define X86(name) _mm256_##name
typedef __m128i half_vector;
#else
#define X86(name) _mm_##name
#endif

PRIMITIVE vec extreme(int maximum, int careful, Type lane, vec a, vec b) {
#define EXTREME(kind, type) (vec)(maximum ? X86(max_##kind)((type)a, (type)b) : X86(min_##kind)((type)a, (type)b))
    switch (lane) {
#if VECTOR_BYTES == 32
    case F32: return careful ? EXTREME(ps, f32v) | (vec)_mm256_cmp_ps((f32v)a, (f32v)b, _CMP_UNORD_Q) : EXTREME(ps, f32v);
#else
    case F32: return careful ? EXTREME(ps, f32v) | unordered(F32, a, b) : EXTREME(ps, f32v);
#endif
    case F64: return careful ? EXTREME(pd, f64v) | unordered(F64, a, b) : EXTREME(pd, f64v);
    case U8: return EXTREME(epu8, vec);
    case I16: return EXTREME(epi16, vec);
#if VECTOR_BYTES > 16
    case I8: return EXTREME(epi8, vec);
    case U16: return EXTREME(epu16, vec);
    case U32: return EXTREME(epu32, vec);
    case I32: return EXTREME(epi32, vec);
#endif
    default: return extreme_by_comparing(maximum, lane, a, b);
    }
}

#if VECTOR_BYTES > 16

PRIMITIVE vec load_widened(Type source, Type lane, const void *from) {
    half_vector half;
    if (size_of(lane) == 4 * size_of(source)) {
        __m128i quarter = VECTOR_BYTES == 64 ? _mm_loadu_si128(from) : _mm_loadl_epi64(from);
        return source == U8 ? X86(cvtepu8_epi32)(quarter) : X86(cvtepi8_epi32)(quarter);
    }
    memcpy(&half, from, sizeof half);
    switch (source) {
    case U8: return X86(cvtepu8_epi16)(half);
    case I8: return X86(cvtepi8_epi16)(half);
    case U16: return X86(cvtepu16_epi32)(half);
    case I16: return X86(cvtepi16_epi32)(half);
    default: return (vec)X86(cvtph_ps)(half);
    }
}

PRIMITIVE void store_halves(void *to, vec floats) {
    half_vector halves = X86(cvtps_ph)((f32v)floats, _MM_FROUND_TO_NEAREST_INT);
    memcpy(to, &halves, sizeof halves);
}

PRIMITIVE vec shuffle_within(vec v, vec order) { return X86(shuffle_epi8)(v, order); }

#if VECTOR_BYTES == 64
PRIMITIVE vec pieces_before(vec previous, vec v) { return _mm512_alignr_epi64(v, previous, 6); }
PRIMITIVE vec pieces_after(vec v, vec following) { return _mm512_alignr_epi64(following, v, 2); }

PRIMITIVE vec alternate_pieces(int odd, vec a, vec b) {
    return odd ? _mm512_shuffle_i64x2(a, b, 0xdd) : _mm512_shuffle_i64x2(a, b, 0x88);
}
#else
PRIMITIVE vec pieces_before(vec previous, vec v) { return _mm256_permute2x128_si256(previous, v, 0x21); }
PRIMITIVE vec pieces_after(vec v, vec following) { return pieces_before(v, following); }

PRIMITIVE vec alternate_pieces(int odd, vec a, vec b) {
    return odd ? _mm256_permute2x128_si256(a, b, 0x31) : _mm256_permute2x128_si256(a, b, 0x20);
}
#endif

/* In assembly, since clang's intrinsic wants a literal and not a constant that inlining has found. */
PRIMITIVE vec join_pieces(vec low, vec high, int skipped) {
    if (__builtin_constant_p(skipped) && skipped == 16) return high;
#ifndef QPOOL_EMULATE_INTRINSICS
    if (__builtin_constant_p(skipped)) {
        __asm__("vpalignr %3, %1, %2, %0" : "=v"(low) : "v"(low), "v"(high), "i"(skipped));
        return low;
    }
#endif
    u8v order = (u8v)X86(unpacklo_epi64)(splat_i64(0x0706050403020100), splat_i64(0x0f0e0d0c0b0a0908)) + (uint8_t)skipped;
    return shuffle_within(low, (vec)(order + 0x70)) | shuffle_within(high, (vec)(order - 16));
}

/* gcc builds the portable form by a chain of shifts or shuffles. The gather instructions take no bytes or halves. */
#define HAS_GATHER
#define ELEMENT(i, size) read_bits(from + offsets[i], size)

PRIMITIVE __m256i gather_32_bytes(int size, const char *from, const ptrdiff_t *offsets) {
#define WORD(i) _mm256_set1_epi32(ELEMENT(i, 4))
#define WORDS(i) (size == 8 ? _mm256_set1_epi64x(ELEMENT(i, 8)) : _mm256_blend_epi32(WORD(2 * i), WORD(2 * i + 1), 0xaa))
    return _mm256_blend_epi32(_mm256_blend_epi32(WORDS(0), WORDS(1), 0xcc), _mm256_blend_epi32(WORDS(2), WORDS(3), 0xcc), 0xf0);
}

PRIMITIVE __m128i gather_eight(int size, const char *from, const ptrdiff_t *offsets) {
    __m128i v = _mm_cvtsi32_si128(ELEMENT(0, size));
#define INSERT(i) v = size == 1 ? _mm_insert_epi8(v, ELEMENT(i, 1), i) : _mm_insert_epi16(v, ELEMENT(i, 2), i)
    INSERT(1), INSERT(2), INSERT(3), INSERT(4), INSERT(5), INSERT(6), INSERT(7);
    return v;
}

PRIMITIVE vec gather_listed(Type source, const char *from, const ptrdiff_t *offsets) {
    int size = size_of(source);
#if VECTOR_BYTES == 64
    if (size >= 4) {
        __m256i high = gather_32_bytes(size, from, offsets + 32 / size);
        return _mm512_inserti64x4(_mm512_castsi256_si512(gather_32_bytes(size, from, offsets)), high, 1);
    }
    __m128i low = gather_eight(size, from, offsets), high = gather_eight(size, from, offsets + 8);
    half_vector packed = size == 1 ? _mm256_castsi128_si256(_mm_unpacklo_epi64(low, high)) : _mm256_set_m128i(high, low);
#else
    if (size >= 4) return gather_32_bytes(size, from, offsets);
    half_vector packed = gather_eight(size, from, offsets);
#endif
    return load_widened(source, search_lane(source), &packed);
}

/* Each 16 bytes of the vector lie `step` bytes after the last, and are stored in that order. */
PRIMITIVE vec load_pieces(const char *from, ptrdiff_t step) {
#define PIECE(i) _mm_loadu_si128((const __m128i *)(from + i * step))
    __m256i low = _mm256_inserti128_si256(_mm256_castsi128_si256(PIECE(0)), PIECE(1), 1);
#if VECTOR_BYTES == 64
    __m256i high = _mm256_inserti128_si256(_mm256_castsi128_si256(PIECE(2)), PIECE(3), 1);
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
#else
    return low;
#endif
}

PRIMITIVE void store_two_pieces(char *to, ptrdiff_t step, __m256i v) {
    _mm_storeu_si128((__m128i *)to, _mm256_castsi256_si128(v));
    _mm_storeu_si128((__m128i *)(to + step), _mm256_extracti128_si256(v, 1));
}

PRIMITIVE void store_pieces(char *to, ptrdiff_t step, vec v) {
    if (__builtin_constant_p(step) && step == 16) return store(to, v);
#if VECTOR_BYTES == 64
    store_two_pieces(to, step, _mm512_castsi512_si256(v));
    store_two_pieces(to + 2 * step, step, _mm512_extracti64x4_epi64(v, 1));
#else
    store_two_pieces(to, step, v);
#endif
}

PRIMITIVE void shuffle_bytes(void *to, const void *from, const uint8_t *order) {
    __m128i index = _mm_loadu_si128((const __m128i *)order);
    __m128i low = _mm_shuffle_epi8(_mm_loadu_si128(from), _mm_add_epi8(index, _mm_set1_epi8(0x70)));
    __m128i high = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)from + 1), _mm_sub_epi8(index, _mm_set1_epi8(16)));
    _mm_storeu_si128(to, low | high);
}

#else

PRIMITIVE vec load_widened(Type source, Type lane, const void *from) {
    vec v = {0}, zero = {0};
    int is_signed = source == I8 || source == I16;
    memcpy(&v, from, VECTOR_BYTES / size_of(lane) * size_of(source));
    if (size_of(source) == 1) v = is_signed ? _mm_srai_epi16(_mm_unpacklo_epi8(v, v), 8) : _mm_unpacklo_epi8(v, zero);
    if (size_of(lane) == 4) v = is_signed ? _mm_srai_epi32(_mm_unpacklo_epi16(v, v), 16) : _mm_unpacklo_epi16(v, zero);
    return source == F16 ? floats_from_half_bits(v) : v;
}

PRIMITIVE void store_halves(void *to, vec floats) {
    vec bits = _mm_srai_epi32(_mm_slli_epi32(half_bits_from_floats(floats), 16), 16);
    _mm_storel_epi64(to, _mm_packs_epi32(bits, bits));
}

PRIMITIVE vec join_pieces(vec low, vec high, int skipped) {
    if (!__builtin_constant_p(skipped)) return join_through_memory(low, high, skipped);
    __asm__("psrldq %1, %0" : "+x"(low) : "i"(skipped));
    __asm__("pslldq %1, %0" : "+x"(high) : "i"(16 - skipped));
    return low | high;
}

PRIMITIVE vec shuffle_within(vec v, vec order) { return shuffle_within_bytewise(v, order); }
PRIMITIVE void shuffle_bytes(void *to, const void *from, const uint8_t *order) { shuffle_bytewise(to, from, order); }

#endif

PRIMITIVE vec pair_sums(Type source, vec v) {
    vec ones = splat(I16, 1);
#if VECTOR_BYTES > 16
    if (source == U8) return X86(maddubs_epi16)(v, splat(I16, 0x0101));
    if (source == I8) return X86(maddubs_epi16)(splat(I16, 0x0101), v);
#endif
    if (source <= I8) return add_halves(U16, source == I8, v);
    if (source == I16) return X86(madd_epi16)(v, ones);
    return add(I32, X86(madd_epi16)(v ^ splat(I16, 0x8000), ones), splat_i32(0x10000));
}

/* Measured: about a tenth faster than `pair_sums`, for which unsigned bytes need a load of their own. */
#define BYTES_IN_A_SUM 8
PRIMITIVE vec byte_sums(vec v) { return X86(sad_epu8)((vec){0}, v); }

PRIMITIVE vec multiply_high(Type lane, vec v, vec factor) {
    if (size_of(lane) == 2) return X86(mulhi_epu16)(v, factor);
    u64v even = (u64v)X86(mul_epu32)(v, factor), odd = (u64v)X86(mul_epu32)((vec)((u64v)v >> 32), factor);
    return (vec)(even >> 32 | (odd & 0xffffffff00000000));
}

PRIMITIVE vec interleave_within(int second, int size, vec a, vec b) {
#define UNPACK(kind) (second ? X86(unpackhi_##kind)(a, b) : X86(unpacklo_##kind)(a, b))
    return size == 1 ? UNPACK(epi8) : size == 2 ? UNPACK(epi16) : size == 4 ? UNPACK(epi32) : UNPACK(epi64);
}

PRIMITIVE vec interleave(int second, int size, vec a, vec b) {
#if VECTOR_BYTES == 64
    a = _mm512_permutexvar_epi64(((vec){0, 4, 1, 5, 2, 6, 3, 7}), a);
    b = _mm512_permutexvar_epi64(((vec){0, 4, 1, 5, 2, 6, 3, 7}), b);
#endif
    vec low = interleave_within(0, size, a, b), high = interleave_within(1, size, a, b);
#if VECTOR_BYTES == 32
    return alternate_pieces(second, low, high);
#else
    return second ? high : low;
#endif
}

/* Works within each 16 bytes, as the pack instructions do; in_order then sorts the 8-byte pieces. */
PRIMITIVE vec alternate(int odd, int size, vec a, vec b) {
    switch (size) {
    case 1:
        if (odd) return X86(packus_epi16)((vec)((u16v)a >> 8), (vec)((u16v)b >> 8));
        return X86(packus_epi16)((vec)((u16v)a & 0xff), (vec)((u16v)b & 0xff));
    case 2:
#if VECTOR_BYTES > 16
        if (!odd) return X86(packus_epi32)((vec)((u32v)a & 0xffff), (vec)((u32v)b & 0xffff));
#else
        if (!odd) a = (vec)((u32v)a << 16), b = (vec)((u32v)b << 16);
#endif
        return X86(packs_epi32)((vec)((i32v)a >> 16), (vec)((i32v)b >> 16));
    case 4: return (vec)(odd ? X86(shuffle_ps)((f32v)a, (f32v)b, 0xdd) : X86(shuffle_ps)((f32v)a, (f32v)b, 0x88));
    default: return odd ? X86(unpackhi_epi64)(a, b) : X86(unpacklo_epi64)(a, b);
    }
}

PRIMITIVE vec in_order(vec v) {
#if VECTOR_BYTES == 64
    return _mm512_permutexvar_epi64(((vec){0, 2, 4, 6, 1, 3, 5, 7}), v);
#elif VECTOR_BYTES == 32
    return _mm256_permute4x64_epi64(v, 0xd8);
#else
    return v;
#endif
}

PRIMITIVE vec narrow(int size, vec a, vec b) {
#if VECTOR_BYTES > 16
    if (size == 2) return X86(packus_epi32)(a, b);
#endif
    if (size == 1) return X86(packus_epi16)(a, b);
    return alternate(0, size, a, b);
}

PRIMITIVE vec saturate(int size, vec a, vec b) { return size == 1 ? X86(packs_epi16)(a, b) : X86(packs_epi32)(a, b); }

PRIMITIVE vec twice_in_order(vec v) {
#if VECTOR_BYTES == 64
    return _mm512_permutexvar_epi32((vec)((i32v){0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}), v);
#elif VECTOR_BYTES == 32
    return _mm256_permutevar8x32_epi32(v, (vec)(i32v){0, 4, 1, 5, 2, 6, 3, 7});
#else
    return v;
#endif
}

PRIMITIVE vec widen_half(int second, vec v) {
    vec low = X86(unpacklo_epi32)(v, splat_i32(0)), high = X86(unpackhi_epi32)(v, splat_i32(0));
    return second ? high : low;
}

#ifndef QPOOL_EMULATE_INTRINSICS
#define HAS_STREAMING_STORES
PRIMITIVE void store_past_cache(void *to, vec v) { X86(stream_ps)(to, (f32v)v); }
PRIMITIVE void finish_stores(void) { _mm_sfence(); }
#endif

#ifndef QPOOL_EMULATE_INTRINSICS /* gcc takes the portable forms through memory, in two halves. */
#define HAS_DOUBLE_CONVERSIONS
PRIMITIVE vec round_to_f32(vec v) { return (vec)X86(cvtps_pd)(X86(cvtpd_ps)((f64v)v)); }

PRIMITIVE vec doubles_from_i32(int second, vec v) {
#if VECTOR_BYTES == 64
    return (vec)_mm512_cvtepi32_pd(second ? _mm512_extracti64x4_epi64(v, 1) : _mm512_castsi512_si256(v));
#elif VECTOR_BYTES == 32
    return (vec)_mm256_cvtepi32_pd(second ? _mm256_extracti128_si256(v, 1) : _mm256_castsi256_si128(v));
#else
    return (vec)_mm_cvtepi32_pd(second ? (vec)_mm_unpackhi_epi64(v, v) : v);
#endif
}
#endif

PRIMITIVE vec root_f32(vec v) { return (vec)X86(sqrt_ps)((f32v)v); }

#if VECTOR_BYTES == 32 /* gcc makes twice the instructions of the portable forms, and tests the intrinsic's mask again. */
#define HAS_BLEND
PRIMITIVE vec not_at_most(vec a, vec b) { return (vec)_mm256_cmp_ps((f32v)a, (f32v)b, _CMP_NLE_UQ); }

PRIMITIVE vec blend(vec mask, vec yes, vec no) {
    __asm__("vblendvps %2, %1, %0, %0" : "+x"(no) : "x"(yes), "x"(mask));
    return no;
}
#endif

#if VECTOR_BYTES == 64 && !defined(QPOOL_EMULATE_INTRINSICS) /* gcc does not find these in the portable forms. */
#define HAS_MASKS
PRIMITIVE void store_leading(char *to, vec v, ptrdiff_t size) {
    if (__builtin_constant_p(size) && size == VECTOR_BYTES) return store(to, v);
    _mm512_mask_storeu_epi8(to, _bzhi_u64(-1, size), v);
}

PRIMITIVE vec where_greater(Type lane, vec a, vec b, vec yes, vec no) {
    switch (lane) {
    case U32: return _mm512_mask_mov_epi32(no, _mm512_cmpgt_epu32_mask(a, b), yes);
    case I32: return _mm512_mask_mov_epi32(no, _mm512_cmpgt_epi32_mask(a, b), yes);
    case F32: return _mm512_mask_mov_epi32(no, _mm512_cmp_ps_mask((f32v)a, (f32v)b, _CMP_GT_OS), yes);
    case U64: return _mm512_mask_mov_epi64(no, _mm512_cmpgt_epu64_mask(a, b), yes);
    case I64: return _mm512_mask_mov_epi64(no, _mm512_cmpgt_epi64_mask(a, b), yes);
    default: return _mm512_mask_mov_epi64(no, _mm512_cmp_pd_mask((f64v)a, (f64v)b, _CMP_GT_OS), yes);
    }
}

PRIMITIVE vec low_parts(int size, vec v) {
    if (size == 1) return _mm512_castsi128_si512(_mm512_cvtepi32_epi8(v));
    return _mm512_castsi256_si512(_mm512_cvtepi32_epi16(v));
}
#endif

#if VECTOR_BYTES > 16 /* AMD's adders also convert float16, so its multipliers do the sum. The bits are the same. */
#define HAS_MULTIPLYING_ADD
PRIMITIVE vec add_beside_conversions(vec a, vec b) {
    return (vec)X86(fmadd_ps)((f32v)b, X86(set1_ps)(1), (f32v)a);
}
#endif
