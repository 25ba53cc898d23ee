// Matrix products. Each element of the result is made from its own two rows alone, in one fixed order.
#pragma once

#include <functional>

#include "quantise.h"
#include "threads.h"

namespace jostle {

// Rows of activations, each with the matrix that multiplies it. A mixture of experts has several matrices.
struct Product {
    struct Group {
        int64_t matrix, first, rows;
    };

    int64_t length;   // of a row of activations, or of weights
    int64_t columns;  // of the result
    std::vector<const float *> inputs;
    std::vector<float *> outputs;
    std::vector<Group> groups;

    void add(int64_t matrix, const float *input, float *output) {
        if (groups.empty() || groups.back().matrix != matrix) groups.push_back({matrix, rows(), 0});
        groups.back().rows++;
        inputs.push_back(input);
        outputs.push_back(output);
    }

    int64_t rows() const { return int64_t(inputs.size()); }
    int64_t blocks() const { return divide_up(length, BLOCK); }
};

// Writes one row of one matrix as floats.
using ReadWeights = std::function<void(int64_t matrix, int64_t row, float *to)>;

// `to` is zeroed memory of `panel_bytes(length)`.
inline void pack_panel(const ReadWeights &read, int64_t length, int64_t columns, int64_t matrix, int64_t panel,
                       void *to) {
    std::vector<float> row(length);
    for (int column = 0; column < PANEL && panel * PANEL + column < columns; column++) {
        read(matrix, panel * PANEL + column, row.data());
        pack_weights(row.data(), length, column, static_cast<WeightBlock *>(to));
    }
}

// The result is ordered by block, and then by row.
inline void quantise_inputs(Threads &threads, const Product &product, ActivationBlock *to) {
    threads.each_row(product.rows(), product.length, [&](int64_t row) {
        for (int64_t block = 0; block < product.blocks(); block++) {
            quantise_activations(product.inputs[row], product.length, block, to[block * product.rows() + row]);
        }
    });
}

constexpr int TILE_COLUMNS = TILE_VECTORS * LANES;

// Brings the next block of weights towards the core, evenly over the time that this one takes. A step covers as many
// cache lines as a step of a tile reads, so that it keeps up even when there is only one tile.
struct Prefetcher {
    uintptr_t next;
    size_t stride;

    INLINE void step() {
        UNROLL for (int at = 0; at < 4 * TILE_COLUMNS; at += 64) {
            __builtin_prefetch(reinterpret_cast<const void *>(next + at), 0, 2);
        }
        next += stride;
    }
};

// Adds one block's share to ROWS x TILE_COLUMNS totals.
template <int ROWS>
INLINE void multiply_tile(const WeightBlock &weights, int depth, int column, const ActivationBlock *rows,
                          float (*totals)[PANEL], Prefetcher &ahead) {
    Ints sums[ROWS][TILE_VECTORS];
    UNROLL for (int v = 0; v < TILE_VECTORS; v++) {
        const Ints start = ZERO_POINT ? load<Ints>(weights.correction + column + v * LANES) : Ints{};
        UNROLL for (int r = 0; r < ROWS; r++) sums[r][v] = start;
    }
    _Pragma("GCC unroll 2") for (int64_t at = 0; at < depth; at += 4) {
        ahead.step();
        const int8_t *bytes = reinterpret_cast<const int8_t *>(weights.bytes) + at * PANEL + 4 * column;
        Ints w[TILE_VECTORS];
        UNROLL for (int v = 0; v < TILE_VECTORS; v++) w[v] = load<Ints>(bytes + v * sizeof(Ints));
        UNROLL for (int r = 0; r < ROWS; r++) {
            const Ints x = splat(load<int32_t>(rows[r].bytes + at));
            UNROLL for (int v = 0; v < TILE_VECTORS; v++) sums[r][v] = dot4(sums[r][v], x, w[v]);
        }
    }
    UNROLL for (int r = 0; r < ROWS; r++) {
        UNROLL for (int v = 0; v < TILE_VECTORS; v++) {
            float *total = totals[r] + column + v * LANES;
            const Floats scale = widen(weights.scale + column + v * LANES) * rows[r].scale;
            store(total, fma(__builtin_convertvector(sums[r][v], Floats), scale, widen(total)));
        }
    }
}

// Takes rows ROWS at a time, and the rest in one smaller tile.
template <int ROWS = TILE_ROWS>
INLINE void multiply_block(const WeightBlock &weights, int depth, const ActivationBlock *rows, int64_t count,
                           float (*totals)[PANEL], Prefetcher &ahead) {
    for (; count >= ROWS; count -= ROWS, rows += ROWS, totals += ROWS) {
        for (int column = 0; column < PANEL; column += TILE_COLUMNS) {
            multiply_tile<ROWS>(weights, depth, column, rows, totals, ahead);
        }
    }
    if constexpr (ROWS > 1) multiply_block<ROWS - 1>(weights, depth, rows, count, totals, ahead);
}

// Rows go through a panel about this many at a time, so that their totals stay in the first cache beside the weights.
constexpr int ROWS_PER_PASS = 72;

inline void multiply_panel(const Product &product, const ActivationBlock *inputs, const WeightBlock *blocks,
                           int64_t first_column, int64_t first_row, int64_t rows) {
    alignas(64) float totals[ROWS_PER_PASS + TILE_ROWS][PANEL];
    std::memset(totals, 0, rows * sizeof *totals);
    const int64_t steps = divide_up(rows, TILE_ROWS) * (PANEL / TILE_COLUMNS) * (BLOCK / 4);
    for (int64_t block = 0; block < product.blocks(); block++) {
        Prefetcher ahead{reinterpret_cast<uintptr_t>(blocks + block) + sizeof(WeightBlock),
                         size_t(divide_up(sizeof(WeightBlock), steps))};
        const ActivationBlock *row = inputs + block * product.rows() + first_row;
        multiply_block(blocks[block], block_depth(product.length, block), row, rows, totals, ahead);
    }
    const int64_t columns = std::min<int64_t>(PANEL, product.columns - first_column);
    for (int64_t row = 0; row < rows; row++) {
        float *to = product.outputs[first_row + row] + first_column;
        if (columns == PANEL) std::memcpy(to, totals[row], sizeof *totals);
        else std::copy_n(totals[row], columns, to);
    }
}

// `packed` holds the panels of each matrix in turn.
inline void multiply_packed(Threads &threads, const Product &product, const ActivationBlock *inputs,
                            const char *packed) {
    const int64_t panels = divide_up(product.columns, PANEL);
    threads.each(product.groups.size() * panels, [&](int64_t task) {
        const Product::Group &group = product.groups[task / panels];
        const int64_t panel = task % panels;
        const char *start = packed + (group.matrix * panels + panel) * panel_bytes(product.length);
        const int64_t passes = divide_up(group.rows, ROWS_PER_PASS);
        const int64_t per_pass = round_up(divide_up(group.rows, passes), TILE_ROWS);
        for (int64_t row = 0; row < group.rows; row += per_pass) {
            multiply_panel(product, inputs, reinterpret_cast<const WeightBlock *>(start), panel * PANEL,
                           group.first + row, std::min(per_pass, group.rows - row));
        }
    });
}

// For weights that the file does not quantise, such as a router's. Nothing is rounded to bytes.
inline void multiply_floats(Threads &threads, const Product &product, const ReadWeights &read) {
    constexpr int ROWS = LANES == 16 ? 4 : LANES > 1 ? 2 : 1, COLUMNS = LANES / ROWS;  // of a tile
    constexpr int STRIP = 16;                                                           // columns to a task
    const int64_t length = round_up(product.length, PARTIALS), strips = divide_up(product.columns, STRIP);

    std::vector<const float *> inputs = product.inputs;
    std::vector<float> padded(length == product.length ? 0 : product.rows() * length);
    for (int64_t row = 0; !padded.empty() && row < product.rows(); row++) {
        std::copy_n(product.inputs[row], product.length, &padded[row * length]);
        inputs[row] = &padded[row * length];
    }

    threads.each(product.groups.size() * strips, [&](int64_t task) {
        const Product::Group &group = product.groups[task / strips];
        const int64_t first = task % strips * STRIP, columns = std::min<int64_t>(STRIP, product.columns - first);
        static thread_local Scratch<float> scratch;
        float *weights = scratch.reserve(STRIP * length);
        for (int64_t column = 0; column < STRIP; column++) {
            float *row = weights + column * length;
            if (column < columns) read(group.matrix, first + column, row);
            std::fill(column < columns ? row + product.length : row, row + length, 0.0f);
        }
        for (int64_t row = group.first, end = row + group.rows; row < end; row += ROWS) {
            for (int64_t column = 0; column < columns; column += COLUMNS) {
                const Floats tile = dots<ROWS>(
                    [&](int i, int64_t at) { return widen(inputs[std::min(row + i, end - 1)] + at); },
                    [&](int j, int64_t at) { return widen(weights + (column + j) * length + at); }, length);
                for (int lane = 0; lane < LANES; lane++) {
                    const int64_t i = row + lane / COLUMNS, j = column + lane % COLUMNS;
                    if (i < end && j < columns) product.outputs[i][first + j] = tile[lane];
                }
            }
        }
    });
}

}  // namespace jostle
