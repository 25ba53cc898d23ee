// All that differs between paths: the width of a vector, the shape of a tile, and five instructions.
//
// Every path gives the same bits, because the other files keep three rules:
//   - integer sums are exact, so their order is free;
//   - a float is only ever made by IEEE operations in a stated order, and fused only where `fma` is written;
//   - a sum along a row is kept in 16 partial sums that are folded in one order, whatever a vector's width.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#if defined(JOSTLE_AVX512_VNNI) || defined(JOSTLE_AVX512)
#define JOSTLE_LANES 16
#include <immintrin.h>
#elif defined(JOSTLE_AVX_VNNI) || defined(JOSTLE_AVX2)
#define JOSTLE_LANES 8
#include <immintrin.h>
#elif defined(JOSTLE_NEON)
#define JOSTLE_LANES 4
#include <arm_neon.h>
#else
#define JOSTLE_LANES 1
#endif

#define INLINE inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

namespace jostle {

constexpr int LANES = JOSTLE_LANES;
typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));
using Half = uint16_t;

// The integer product keeps TILE_ROWS x TILE_VECTORS sums in registers.
#if defined(JOSTLE_AVX512_VNNI) || defined(JOSTLE_NEON)
constexpr int TILE_ROWS = 6, TILE_VECTORS = 4;
#elif defined(JOSTLE_AVX512)
constexpr int TILE_ROWS = 5, TILE_VECTORS = 4;
#elif defined(JOSTLE_AVX_VNNI)
constexpr int TILE_ROWS = 6, TILE_VECTORS = 2;
#else
constexpr int TILE_ROWS = 4, TILE_VECTORS = 2;
#endif

// x86 multiplies unsigned bytes by signed ones, so there this is added to each quantised activation.
constexpr int ZERO_POINT = LANES >= 8 ? 128 : 0;

template <class T> INLINE T load(const void *from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <class T> INLINE void store(void *to, T value) { std::memcpy(to, &value, sizeof value); }

INLINE Floats splat(float x) { return x - Floats{}; }
INLINE Ints splat(int32_t x) { return x - Ints{}; }

// `b` if either is not a number.
template <class T> INLINE T larger(T a, T b) { return a > b ? a : b; }

// Lane i of the result is lane `Source::of(i)` of a and b laid end to end.
template <class Source, int... I> INLINE Floats shuffle(Floats a, Floats b, std::integer_sequence<int, I...>) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, Source::of(I)...);
#else
    return __builtin_shuffle(a, b, Ints{Source::of(I)...});
#endif
}

template <class Source> INLINE Floats shuffle(Floats a, Floats b) {
    return shuffle<Source>(a, b, std::make_integer_sequence<int, LANES>());
}

// `dot4` adds to each lane of `sum` the products of that lane's four activation bytes and four weight bytes.
// `store_low_bytes` stores one byte of each lane.

#if JOSTLE_LANES == 16

INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE Floats widen(const Half *from) { return _mm512_maskz_cvtph_ps(0xFFFF, load<__m256i>(from)); }
INLINE void narrow(Half *to, Floats x) { store(to, _mm512_maskz_cvtps_ph(0xFFFF, x, _MM_FROUND_TO_NEAREST_INT)); }
INLINE void store_low_bytes(uint8_t *to, Ints x) { store(to, _mm512_maskz_cvtepi32_epi8(0xFFFF, (__m512i)x)); }

INLINE Ints dot4(Ints sum, Ints activations, Ints weights) {
#ifdef JOSTLE_AVX512_VNNI
    // Given the intrinsic, GCC copies every sum to another register and back.
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(activations), "v"(weights));
#else
    __m512i pairs = _mm512_maddubs_epi16((__m512i)activations, (__m512i)weights);
    sum += (Ints)_mm512_madd_epi16(pairs, _mm512_set1_epi16(1));
    asm("" : "+v"(sum));  // keeps the compiler from regrouping the additions, which spills registers
#endif
    return sum;
}

#elif JOSTLE_LANES == 8

INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Floats widen(const Half *from) { return _mm256_cvtph_ps(load<__m128i>(from)); }
INLINE void narrow(Half *to, Floats x) { store(to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT)); }

INLINE void store_low_bytes(uint8_t *to, Ints x) {
    __m256i gathered = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0C080400));
    store(to, _mm256_extract_epi32(gathered, 0));
    store(to + 4, _mm256_extract_epi32(gathered, 4));
}

INLINE Ints dot4(Ints sum, Ints activations, Ints weights) {
#ifdef JOSTLE_AVX_VNNI
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(activations), "x"(weights));
#else
    __m256i pairs = _mm256_maddubs_epi16((__m256i)activations, (__m256i)weights);
    sum += (Ints)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
    asm("" : "+x"(sum));  // keeps the compiler from regrouping the additions, which spills registers
#endif
    return sum;
}

#elif JOSTLE_LANES == 4

INLINE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
INLINE Floats widen(const Half *from) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))); }
INLINE void narrow(Half *to, Floats x) { vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(x))); }

INLINE void store_low_bytes(uint8_t *to, Ints x) {
    const int16x4_t halves = vmovn_s32(x);
    store(to, vget_lane_u32(vreinterpret_u32_s8(vmovn_s16(vcombine_s16(halves, halves))), 0));
}

INLINE Ints dot4(Ints sum, Ints activations, Ints weights) {
    return vdotq_s32(sum, (int8x16_t)activations, (int8x16_t)weights);
}

#else

INLINE Floats fma(Floats a, Floats b, Floats c) { return Floats{std::fma(a[0], b[0], c[0])}; }

INLINE Floats widen(const Half *from) {
    const uint32_t exponent = *from >> 10 & 31, fraction = *from & 1023;
    const uint32_t bits = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
    const float size = exponent ? load<float>(&bits) : fraction * 0x1p-24f;
    return Floats{*from >> 15 ? -size : size};
}

INLINE void narrow(Half *to, Floats x) {
    const float size = std::fabs(x[0]);
    const uint32_t bits = load<uint32_t>(&size);
    uint32_t half;
    if (std::isnan(size)) half = 0x7E00;
    else if (size >= 65520) half = 0x7C00;
    else if (size < 0x1p-14f) half = uint32_t(std::nearbyint(size * 0x1p24f));
    else half = (bits - (112 << 23) + 0xFFF + (bits >> 13 & 1)) >> 13;  // to the nearest, and ties to even
    *to = Half(half | (std::signbit(x[0]) ? 0x8000 : 0));
}

INLINE void store_low_bytes(uint8_t *to, Ints x) { *to = uint8_t(x[0]); }

INLINE Ints dot4(Ints sum, Ints activations, Ints weights) {
    UNROLL for (int shift = 0; shift < 32; shift += 8) {
        sum[0] += int8_t(activations[0] >> shift) * int8_t(weights[0] >> shift);
    }
    return sum;
}

#endif

INLINE Floats widen(const float *from) { return load<Floats>(from); }

// Like `widen`, but only `count` values are there. The other lanes are 0.
template <class T> INLINE Floats widen(const T *from, int64_t count) {
    if (count >= LANES) return widen(from);
    T padded[LANES] = {};
    for (int i = 0; i < count; i++) padded[i] = from[i];
    return widen(padded);
}

constexpr int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }
constexpr int64_t round_up(int64_t count, int64_t size) { return divide_up(count, size) * size; }

}  // namespace jostle
