// Sums along a row of floats, in an order that does not depend on the width of a vector.
//
// Element i joins partial sum i mod 16. The partial sums are then folded in halves: i with i + 8, then with i + 4,
// with i + 2, and with i + 1.
#pragma once

#include "simd.h"

namespace jostle {

constexpr int PARTIALS = 16;
constexpr int PARTS = PARTIALS / LANES;  // the vectors that hold them

INLINE Floats fold_parts(Floats (&parts)[PARTS]) {
    UNROLL for (int half = PARTS / 2; half > 0; half /= 2) {
        UNROLL for (int i = 0; i < half; i++) parts[i] += parts[i + half];
    }
    return parts[0];
}

// The sum of `term(i)`, which gives the vector of terms from i on. Lanes past `count` must be 0.
template <class Term> INLINE float sum(int64_t count, Term term) {
    Floats parts[PARTS] = {};
    for (int64_t i = 0; i < count; i += PARTIALS) {
        UNROLL for (int part = 0; part < PARTS; part++) {
            if (i + part * LANES < count) parts[part] += term(i + part * LANES);
        }
    }
    float lanes[LANES];
    store(lanes, fold_parts(parts));
    UNROLL for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLL for (int i = 0; i < half; i++) lanes[i] += lanes[i + half];
    }
    return lanes[0];
}

// Picks the lower or the upper half of every run of 2 * HALF lanes: from one vector into the run's lower half, and
// from the other into its upper half.
template <int HALF, bool UPPER> struct Halves {
    static constexpr int of(int lane) { return (lane & ~HALF) + (UPPER ? HALF : 0) + (lane & HALF ? LANES : 0); }
};

// Lane i of the result is the sum of the lanes of vectors[i].
template <int HALF = LANES / 2> INLINE Floats fold_each(Floats (&vectors)[LANES]) {
    if constexpr (HALF == 0) {
        return vectors[0];
    } else {
        UNROLL for (int i = 0; i < HALF; i++) {
            const Floats a = vectors[i], b = vectors[i + HALF];
            vectors[i] = shuffle<Halves<HALF, false>>(a, b) + shuffle<Halves<HALF, true>>(a, b);
        }
        return fold_each<HALF / 2>(vectors);
    }
}

// Lane i * RIGHTS + j of the result is the dot product of left row i and right row j, whose length is a multiple of 16.
// `left(i, at)` gives the vector of row i that starts at `at`, and so does `right`.
template <int LEFTS, class Left, class Right> INLINE Floats dots(Left left, Right right, int64_t length) {
    constexpr int RIGHTS = LANES / LEFTS;
    Floats partial[LANES][PARTS];
    UNROLL for (int part = 0; part < PARTS; part++) {
        Floats sums[LANES] = {};
        for (int64_t at = part * LANES; at < length; at += PARTIALS) {
            Floats x[LEFTS];
            UNROLL for (int i = 0; i < LEFTS; i++) x[i] = left(i, at);
            UNROLL for (int j = 0; j < RIGHTS; j++) {
                const Floats y = right(j, at);
                UNROLL for (int i = 0; i < LEFTS; i++) sums[i * RIGHTS + j] = fma(x[i], y, sums[i * RIGHTS + j]);
            }
        }
        UNROLL for (int lane = 0; lane < LANES; lane++) partial[lane][part] = sums[lane];
    }
    Floats vectors[LANES];
    UNROLL for (int lane = 0; lane < LANES; lane++) vectors[lane] = fold_parts(partial[lane]);
    return fold_each(vectors);
}

template <int STRIDE> struct Partner {
    static constexpr int of(int lane) { return lane ^ STRIDE; }
};

template <int STRIDE = LANES / 2, class Vector> INLINE auto largest_lane(Vector x) {
    if constexpr (STRIDE == 0) return +x[0];
    else return largest_lane<STRIDE / 2>(larger(x, (Vector)shuffle<Partner<STRIDE>>((Floats)x, (Floats)x)));
}

}  // namespace jostle
