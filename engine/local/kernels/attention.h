// Attention for one token, in float32, over keys and values that may lie in any cells of the cache.
//
// The cells are taken in the order of their positions, so the result does not depend on where they lie. A key or value
// is read once for all the query heads that share it.
#pragma once

#include "rows.h"
#include "threads.h"

namespace jostle {

struct CacheView {
    const char *data;
    size_t cell_stride, head_stride;
    int width;  // of a head: a multiple of 16

    const Half *at(int32_t cell, int head) const {
        return reinterpret_cast<const Half *>(data + cell * cell_stride + head * head_stride);
    }
};

struct Attention {
    CacheView keys, values;
    int group;  // query heads to each head of the cache
    float scale;
    float soft_cap;      // or 0
    const float *sinks;  // one for each query head, or null
};

struct Query {
    const float *heads;
    size_t head_stride;  // in floats
    const int32_t *cells;
    int64_t count;  // of cells: at least 1
    float *result;  // its heads lie side by side
};

constexpr int CELLS_AT_ONCE = 16;

// A sequence's cells are scattered, so the processor cannot guess the next.
INLINE void prefetch_cell(const CacheView &cache, const Query &query, int64_t index, int head) {
    if (index >= query.count) return;
    const Half *start = cache.at(query.cells[index], head);
    for (int at = 0; at < cache.width; at += 32) __builtin_prefetch(start + at, 0, 2);
}

// Scores LANES cells against HEADS neighbouring query heads, from `first_query` on.
template <int HEADS>
INLINE void score_tile(const Attention &attention, const Query &query, int first_query, const Half *const *keys,
                       float *scores, int64_t stride) {
    constexpr int CELLS = LANES / HEADS;
    const float *vectors = query.heads + first_query * query.head_stride;
    for (int first = 0; first < LANES; first += CELLS) {
        Floats score =
            dots<HEADS>([&](int h, int64_t at) { return widen(vectors + h * query.head_stride + at); },
                        [&](int i, int64_t at) { return widen(keys[first + i] + at); }, attention.keys.width);
        score *= attention.scale;
        if (attention.soft_cap != 0) score = tanh(score / attention.soft_cap) * attention.soft_cap;
        float lanes[LANES];
        store(lanes, score);
        UNROLL for (int h = 0; h < HEADS; h++) std::memcpy(scores + h * stride + first, lanes + h * CELLS, 4 * CELLS);
    }
}

// Scores LANES cells from `first` on, for each query head of one group. Past the end, it repeats the last cell.
INLINE void score_cells(const Attention &attention, const Query &query, int head, int64_t first, float *scores,
                        int64_t stride) {
    const Half *keys[LANES];
    for (int i = 0; i < LANES; i++) {
        keys[i] = attention.keys.at(query.cells[std::min(first + i, query.count - 1)], head);
        const int64_t ahead = first + i + CELLS_AT_ONCE;
        if (ahead < query.count) prefetch_cell(attention.keys, query, ahead, head);
        else prefetch_cell(attention.values, query, ahead - query.count, head);
    }
    constexpr int PAIR = LANES > 1 ? 2 : 1;
    const int first_query = head * attention.group;
    int h = 0;
    for (; h + PAIR <= attention.group; h += PAIR) {
        score_tile<PAIR>(attention, query, first_query + h, keys, scores + h * stride + first, stride);
    }
    if (h < attention.group) {
        score_tile<1>(attention, query, first_query + h, keys, scores + h * stride + first, stride);
    }
}

// Adds `count` weighted values to HEADS x VECTORS vectors of the result.
template <int HEADS, int VECTORS>
INLINE void weigh_tile(const Half *const *values, int count, int at, const float *weights, int64_t stride,
                       float *result, int width) {
    Floats sums[HEADS][VECTORS];
    UNROLL for (int h = 0; h < HEADS; h++) {
        UNROLL for (int v = 0; v < VECTORS; v++) sums[h][v] = widen(result + h * width + at + v * LANES);
    }
    for (int i = 0; i < count; i++) {
        Floats value[VECTORS];
        UNROLL for (int v = 0; v < VECTORS; v++) value[v] = widen(values[i] + at + v * LANES);
        UNROLL for (int h = 0; h < HEADS; h++) {
            const Floats weight = splat(weights[h * stride + i]);
            UNROLL for (int v = 0; v < VECTORS; v++) sums[h][v] = fma(weight, value[v], sums[h][v]);
        }
    }
    UNROLL for (int h = 0; h < HEADS; h++) {
        UNROLL for (int v = 0; v < VECTORS; v++) store(result + h * width + at + v * LANES, sums[h][v]);
    }
}

// Takes heads HEADS at a time, and the rest in one smaller tile.
template <int HEADS = TILE_ROWS>
INLINE void weigh_values(int heads, const Half *const *values, int count, const float *weights, int64_t stride,
                         float *result, int width) {
    constexpr int VECTORS = HEADS <= 2 ? 4 : TILE_VECTORS;
    for (; heads >= HEADS; heads -= HEADS, weights += HEADS * stride, result += HEADS * width) {
        int at = 0;
        for (; at + VECTORS * LANES <= width; at += VECTORS * LANES) {
            weigh_tile<HEADS, VECTORS>(values, count, at, weights, stride, result, width);
        }
        for (; at < width; at += LANES) weigh_tile<HEADS, 1>(values, count, at, weights, stride, result, width);
    }
    if constexpr (HEADS > 1) weigh_values<HEADS - 1>(heads, values, count, weights, stride, result, width);
}

// Writes the result of every query head that belongs to the cache's heads from `first_head` up to `end_head`.
inline void attend(const Attention &attention, const Query &query, int first_head, int end_head) {
    const int group = attention.group, width = attention.values.width, heads = (end_head - first_head) * group;
    const int64_t stride = round_up(query.count, CELLS_AT_ONCE);
    static thread_local Scratch<float> scratch;
    float *scores = scratch.reserve(heads * stride + heads), *divisors = scores + heads * stride;
    auto scores_of = [&](int head) { return scores + (head - first_head) * group * stride; };

    for (int64_t first = 0; first < query.count; first += LANES) {
        for (int head = first_head; head < end_head; head++) {
            score_cells(attention, query, head, first, scores_of(head), stride);
        }
    }
    for (int h = 0; h < heads; h++) {
        const float sink = attention.sinks ? attention.sinks[first_head * group + h] : -INFINITY;
        divisors[h] = exponentiate(query.count, scores + h * stride, sink);
    }

    float *result = query.result + first_head * group * width;
    std::fill_n(result, heads * width, 0.0f);
    for (int64_t first = 0; first < query.count; first += CELLS_AT_ONCE) {
        const int count = int(std::min<int64_t>(CELLS_AT_ONCE, query.count - first));
        for (int head = first_head; head < end_head; head++) {
            const Half *values[CELLS_AT_ONCE];
            for (int i = 0; i < count; i++) {
                values[i] = attention.values.at(query.cells[first + i], head);
                prefetch_cell(attention.values, query, first + i + CELLS_AT_ONCE, head);
            }
            weigh_values(group, values, count, scores_of(head) + first, stride, query.result + head * group * width,
                         width);
        }
    }
    for (int h = 0; h < heads; h++) {
        const float share = 1 / divisors[h];
        map(width, result + h * width, [&](Floats x) { return x * share; }, result + h * width);
    }
}

}  // namespace jostle
