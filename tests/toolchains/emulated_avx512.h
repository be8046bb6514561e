/* Included before everything else, to run the AVX-512 target on a CPU that has only AVX2. */

#define QPOOL_EMULATE_INTRINSICS
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

/* What SIMDe 0.7 lacks or misdeclares. The conversions are each done as two of the AVX2 instruction. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

#define JOIN(low, high) _mm512_inserti64x4(_mm512_castsi256_si512((__m256i)(low)), (__m256i)(high), 1)
#define WIDEN(name, v) JOIN(_mm256_##name(_mm256_castsi256_si128(v)), _mm256_##name(_mm256_extracti128_si256(v, 1)))
#define WIDEN_BYTES(name, v) JOIN(_mm256_##name(v), _mm256_##name(_mm_srli_si128(v, 8)))
#define HALVES(v, part, mode) _mm256_cvtps_ph((__m256)_mm512_extracti64x4_epi64((__m512i)(v), part), mode)

#define _mm512_cvtepu8_epi16(v) WIDEN(cvtepu8_epi16, v)
#define _mm512_cvtepu16_epi32(v) WIDEN(cvtepu16_epi32, v)
#define _mm512_cvtepi16_epi32(v) WIDEN(cvtepi16_epi32, v)
#define _mm512_cvtepi32_epi64(v) WIDEN(cvtepi32_epi64, v)
#define _mm512_cvtph_ps(v) WIDEN(cvtph_ps, v)
#define _mm512_cvtepu8_epi32(v) WIDEN_BYTES(cvtepu8_epi32, v)
#define _mm512_cvtepi8_epi32(v) WIDEN_BYTES(cvtepi8_epi32, v)
#undef _mm512_cvtps_ph
#define _mm512_cvtps_ph(v, mode) _mm256_set_m128i(HALVES(v, 1, mode), HALVES(v, 0, mode))

#define HIGH_PRODUCTS(a, b, part) _mm256_mulhi_epu16(_mm512_extracti64x4_epi64(a, part), _mm512_extracti64x4_epi64(b, part))
#define _mm512_mulhi_epu16(a, b) JOIN(HIGH_PRODUCTS(a, b, 0), HIGH_PRODUCTS(a, b, 1))

#define PIECE_AT(order, i) i / 2 * 8 + (order >> 2 * i & 3) * 2, i / 2 * 8 + (order >> 2 * i & 3) * 2 + 1
#undef _mm512_shuffle_i64x2
#define _mm512_shuffle_i64x2(a, b, n) __builtin_shufflevector(a, b, PIECE_AT(n, 0), PIECE_AT(n, 1), PIECE_AT(n, 2), PIECE_AT(n, 3))

#undef _mm512_alignr_epi64
#define _mm512_alignr_epi64(high, low, n) __builtin_shufflevector(low, high, n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7)
