// Elementary functions. The C library's differ from one system to the next in their last bit, and these do not.
#pragma once

#include "simd.h"

namespace jostle {

// Adding this to a small float rounds it to a whole number, which the lowest bits then hold.
constexpr float ROUNDER = 0x1.8p23f;
constexpr double PI = 3.14159265358979323846, LN2 = 0.69314718055994530942;

// It is 0 below -60, since denormal products are slow, and stops growing at 80.
INLINE Floats exp(Floats x) {
    x = x > 80.0f ? splat(80.0f) : x;
    const Floats rounded = fma(x, splat(float(1 / LN2)), splat(ROUNDER)), doublings = rounded - ROUNDER;
    constexpr float LN2_HIGH = 0.693359375f, LN2_LOW = float(LN2 - LN2_HIGH);
    const Floats rest = fma(doublings, splat(-LN2_LOW), fma(doublings, splat(-LN2_HIGH), x));
    constexpr float TAYLOR[] = {1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
    Floats series = splat(1.0f / 720);
    UNROLL for (float coefficient : TAYLOR) series = fma(series, rest, splat(coefficient));
    const Floats power_of_two = (Floats)(((Bits)rounded + 127) << 23);
    return x < -60.0f ? Floats{} : series * power_of_two;
}

INLINE Floats sigmoid(Floats x) { return 1.0f / (1.0f + exp(-x)); }
INLINE Floats silu(Floats x) { return x / (1.0f + exp(-x)); }
INLINE Floats tanh(Floats x) { return 1.0f - 2.0f / (exp(x + x) + 1.0f); }

// The usual approximation, x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3))).
INLINE Floats gelu(Floats x) { return x * sigmoid(1.5957691216f * x * (1.0f + 0.044715f * x * x)); }

// The rest are in double precision, for tables that are made once.

inline double precise_exp(double x) {
    const double doublings = std::nearbyint(x / LN2), rest = x - doublings * LN2;
    double series = 1;
    for (int n = 14; n > 0; n--) series = 1 + series * rest / n;
    return std::ldexp(series, int(doublings));
}

inline double precise_log(double x) {
    int doublings;
    const double fraction = std::frexp(x, &doublings), z = (fraction - 1) / (fraction + 1);
    double series = 0;
    for (int n = 35; n > 0; n -= 2) series = 1.0 / n + series * z * z;
    return 2 * z * series + doublings * LN2;
}

struct Turn {
    double cos, sin;
};

inline Turn turn(double angle) {
    const double quarters = std::nearbyint(angle * (2 / PI)), rest = angle - quarters * (PI / 2);
    double cos = 1, sin = 1;
    UNROLL for (int n = 10; n > 0; n -= 2) {
        cos = 1 - cos * (rest * rest * (1.0 / (n * (n - 1))));
        sin = 1 - sin * (rest * rest * (1.0 / (n * (n + 1))));
    }
    sin *= rest;
    const Turn by_quarter[] = {{cos, sin}, {-sin, cos}, {-cos, -sin}, {sin, -cos}};
    return by_quarter[std::llrint(quarters) & 3];
}

}  // namespace jostle
