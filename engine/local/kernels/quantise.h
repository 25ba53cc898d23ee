// Weights and activations as bytes, in blocks of up to 256 that each have one scale.
//
// Both are first rotated by the same Walsh-Hadamard transform. That leaves their dot product as it was, and spreads a
// language model's few very large activations over the whole block, where they no longer set the scale.
#pragma once

#include <algorithm>
#include <array>

#include "elementary.h"
#include "sums.h"

namespace jostle {

constexpr int BLOCK = 256;
constexpr int SHORTEST_BLOCK = 64;  // a row is padded with zeros to a multiple of this
constexpr int PANEL = 64;           // rows of weights, and so columns of the result, that are packed together

inline int block_depth(int64_t length, int64_t block) {
    return int(std::min<int64_t>(BLOCK, round_up(length, SHORTEST_BLOCK) - block * BLOCK));
}

// The size of the transforms that cover a block. It must be a power of two.
inline int rotation_size(int depth) { return depth == 3 * SHORTEST_BLOCK ? SHORTEST_BLOCK : depth; }

// Random signs come first. Without them, a block whose values are all alike would be rotated into one large value.
alignas(64) constexpr std::array<float, BLOCK> SIGNS = [] {
    std::array<float, BLOCK> signs{};
    uint32_t state = 1;
    for (float &sign : signs) {
        state = state * 1664525u + 1013904223u;
        sign = state >> 31 ? -1.0f : 1.0f;
    }
    return signs;
}();

template <int STRIDE = 1> INLINE Floats butterflies_within(Floats x) {
    if constexpr (STRIDE == LANES) {
        return x;
    } else {
        Floats signs;
        UNROLL for (int lane = 0; lane < LANES; lane++) signs[lane] = lane & STRIDE ? -1.0f : 1.0f;
        return butterflies_within<2 * STRIDE>(fma(x, signs, shuffle<Partner<STRIDE>>(x, x)));
    }
}

template <int SIZE> INLINE void hadamard(const float *values, float *rotated) {
    constexpr int VECTORS = SIZE / LANES;
    Floats v[VECTORS];
    UNROLL for (int i = 0; i < VECTORS; i++) {
        v[i] = butterflies_within(widen(values + i * LANES) * widen(&SIGNS[i * LANES]));
    }
    UNROLL for (int stride = 1; stride < VECTORS; stride *= 2) {
        UNROLL for (int pair = 0; pair < VECTORS / 2; pair++) {
            const int i = pair / stride * 2 * stride + pair % stride;
            const Floats a = v[i], b = v[i + stride];
            v[i] = a + b;
            v[i + stride] = a - b;
        }
    }
    UNROLL for (int i = 0; i < VECTORS; i++) store(rotated + i * LANES, v[i]);
}

// Rotates one block of a row, and returns the size of its largest value. If any is not finite, neither is that.
inline float rotate(const float *row, int64_t length, int64_t block, float *rotated) {
    const int depth = block_depth(length, block);
    const float *values = row + block * BLOCK;
    float padded[BLOCK];
    if (const int64_t present = length - block * BLOCK; present < depth) {
        std::fill(std::copy_n(values, present, padded), padded + depth, 0.0f);
        values = padded;
    }
    if (depth == BLOCK) hadamard<BLOCK>(values, rotated);
    else if (depth == BLOCK / 2) hadamard<BLOCK / 2>(values, rotated);
    else for (int at = 0; at < depth; at += SHORTEST_BLOCK) hadamard<SHORTEST_BLOCK>(values + at, rotated + at);

    Ints sizes = {};  // compared as integers, a NaN is the largest of all
    for (int at = 0; at < depth; at += LANES) sizes = larger(sizes, load<Ints>(rotated + at) & 0x7FFFFFFF);
    const int32_t bits = largest_lane(sizes);
    return load<float>(&bits);
}

// Rounds so that `largest` becomes 127, and returns the value of one step.
inline float round_to_bytes(const float *values, int count, float largest, int zero_point, uint8_t *bytes) {
    const Floats steps = splat(largest > 1e-30f ? 127 / largest : 0.0f), rounder = splat(ROUNDER + zero_point);
    for (int at = 0; at < count; at += LANES)
        store_low_bytes(bytes + at, (Ints)fma(widen(values + at), steps, rounder));
    return largest / 127;
}

struct ActivationBlock {
    uint8_t bytes[BLOCK];
    float scale;
};

inline void quantise_activations(const float *row, int64_t length, int64_t block, ActivationBlock &to) {
    alignas(64) float rotated[BLOCK];
    const float largest = rotate(row, length, block, rotated);
    to.scale = round_to_bytes(rotated, block_depth(length, block), largest, ZERO_POINT, to.bytes);
}

// One block of each of a panel's rows. A panel's last block may end before `bytes` does. All paths share this layout.
struct WeightBlock {
    float scale[PANEL];
    int32_t correction[PANEL];  // takes a zero point of 128 out of the sum again
    int8_t bytes[BLOCK / 4][PANEL][4];
};

inline size_t panel_bytes(int64_t length) {
    return divide_up(length, BLOCK) * offsetof(WeightBlock, bytes) + round_up(length, SHORTEST_BLOCK) * PANEL;
}

// Writes a row of weights into its column of a panel.
//
// Without VNNI, x86 adds each two neighbouring products in 16 bits, and would saturate. So the scale also keeps the sum
// of two neighbouring weights within 128, which costs a third of a bit.
inline void pack_weights(const float *row, int64_t length, int column, WeightBlock *panel) {
    for (int64_t block = 0; block * BLOCK < length; block++) {
        const int depth = block_depth(length, block);
        alignas(64) float rotated[BLOCK];
        float largest = rotate(row, length, block, rotated);
        for (int at = 0; at < depth; at += 2) largest = larger(std::fabs(rotated[at] + rotated[at + 1]), largest);

        uint8_t bytes[BLOCK];
        WeightBlock &to = panel[block];
        // Rotating both sides multiplies a dot product by the size of the transform.
        to.scale[column] = round_to_bytes(rotated, depth, largest, 0, bytes) / rotation_size(depth);
        int32_t total = 0;
        for (int at = 0; at < depth; at++) total += int8_t(bytes[at]);
        to.correction[column] = -128 * total;
        for (int at = 0; at < depth; at += 4) std::memcpy(to.bytes[at / 4][column], bytes + at, 4);
    }
}

}  // namespace jostle
