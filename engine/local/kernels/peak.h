// The most that this path's integer product could do: its multiply-add instructions alone, on registers.
#pragma once

#include "threads.h"

namespace jostle {

// Multiply-adds a second, on all the threads together.
inline double peak_rate(Threads &threads) {
    constexpr int TASKS = 512, STEPS = 20000;
    const auto start = std::chrono::steady_clock::now();
    threads.each(TASKS, [](int64_t) {
        static volatile int32_t unknown = 0x01020304;
        Ints sums[TILE_ROWS][TILE_VECTORS] = {}, weights[TILE_VECTORS];
        UNROLL for (Ints &vector : weights) vector = splat(int32_t(unknown));
        for (int step = 0; step < STEPS; step++) {
            UNROLL for (int r = 0; r < TILE_ROWS; r++) {
                const Ints x = splat(int32_t(unknown));
                UNROLL for (int v = 0; v < TILE_VECTORS; v++) sums[r][v] = dot4(sums[r][v], x, weights[v]);
            }
        }
        Ints all = {};
        UNROLL for (int i = 0; i < TILE_ROWS * TILE_VECTORS; i++) all ^= sums[i / TILE_VECTORS][i % TILE_VECTORS];
        [[maybe_unused]] volatile Ints kept = all;
    });
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    return double(TASKS) * STEPS * TILE_ROWS * TILE_VECTORS * sizeof(Ints) / seconds.count();
}

}  // namespace jostle
