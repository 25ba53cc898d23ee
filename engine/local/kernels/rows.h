// What is done to one row of floats at a time. The result may overwrite an input.
#pragma once

#include <algorithm>

#include "elementary.h"
#include "sums.h"

namespace jostle {

template <class Function, class... Inputs>
INLINE void map(int64_t length, float *result, Function function, const Inputs *...inputs) {
    int64_t at = 0;
    for (; at + LANES <= length; at += LANES) store(result + at, function(widen(inputs + at)...));
    if (at == length) return;
    const Floats last = function(widen(inputs + at, length - at)...);
    for (int lane = 0; at + lane < length; lane++) result[at + lane] = last[lane];
}

inline void to_halves(int64_t length, Half *result, const float *row) {
    int64_t at = 0;
    for (; at + LANES <= length; at += LANES) narrow(result + at, widen(row + at));
    Half last[LANES];
    narrow(last, widen(row + at, length - at));
    std::copy_n(last, length - at, result + at);
}

inline float total(int64_t length, const float *row) {
    return sum(length, [&](int64_t at) { return widen(row + at, length - at); });
}

inline void rms_norm(int64_t length, float *result, const float *row, float epsilon) {
    const float squares = sum(length, [&](int64_t at) {
        const Floats x = widen(row + at, length - at);
        return x * x;
    });
    // An overflow must reach the logits, and 1 / infinity would turn it into a row of zeros.
    const float scale = std::isinf(squares) ? NAN : 1 / std::sqrt(squares / length + epsilon);
    map(length, result, [&](Floats x) { return x * scale; }, row);
}

inline void layer_norm(int64_t length, float *result, const float *row, float epsilon) {
    const float mean = total(length, row) / length;
    map(length, result, [&](Floats x) { return x - mean; }, row);
    rms_norm(length, result, result, epsilon);
}

// Replaces each score by its exponential, less the largest. Returns what they must be divided by to make a softmax.
// A sink is one more score, which only takes its share of the sum.
inline float exponentiate(int64_t length, float *scores, float sink = -INFINITY) {
    Floats tops = splat(sink);
    int64_t at = 0;
    for (; at + LANES <= length; at += LANES) tops = larger(widen(scores + at), tops);
    float top = largest_lane(tops);
    for (; at < length; at++) top = larger(scores[at], top);
    map(length, scores, [&](Floats x) { return exp(x - top); }, scores);
    return total(length, scores) + exp(splat(sink - top))[0];
}

inline void softmax(int64_t length, float *result, const float *row, float scale) {
    map(length, result, [&](Floats x) { return x * scale; }, row);
    const float divisor = exponentiate(length, result);
    map(length, result, [&](Floats x) { return x / divisor; }, result);
}

// Equal values keep their order, so that a tie between experts falls the same way everywhere.
inline void argsort(int64_t length, int32_t *result, const float *row, bool descending) {
    for (int32_t i = 0; i < length; i++) result[i] = i;
    auto key = [&](int32_t i) { return std::isnan(row[i]) ? -INFINITY : descending ? -row[i] : row[i]; };
    std::stable_sort(result, result + length, [&](int32_t a, int32_t b) { return key(a) < key(b); });
}

}  // namespace jostle
