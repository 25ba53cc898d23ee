// Runs each kernel on seeded input of odd sizes, and fails if it is far from plain arithmetic in double precision.
// It prints a digest of each kernel's results, which must be the same on every path.
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include "attention.h"
#include "product.h"
#include "rope.h"

using namespace jostle;
using Values = std::vector<float>;

static uint64_t state = 1, digest = 0;

static uint32_t draw() {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return uint32_t(state >> 40);
}

static Values noise(size_t count, float size = 1) {
    Values values(count);
    for (float &value : values) value = (draw() * 0x1p-23f - 1) * size;
    return values;
}

static void require(bool holds, const char *what) {
    if (holds) return;
    std::fprintf(stderr, "%s\n", what);
    std::exit(1);
}

static void expect(float found, double exact, double tolerance, const char *what) {
    if (!(std::fabs(found - exact) <= tolerance)) std::fprintf(stderr, "%.9g for %.9g in ", found, exact);
    require(std::fabs(found - exact) <= tolerance, what);
    digest = (digest ^ load<uint32_t>(&found)) * 1099511628211u;
}

static void report(const char *kernel) { std::printf("%s %016" PRIx64 "\n", kernel, std::exchange(digest, 0)); }

static Values multiply(Threads &threads, const Values &weights, const Values &inputs, int64_t length, int matrices,
                       bool quantised) {
    const int64_t rows = inputs.size() / length, columns = weights.size() / length / matrices;
    Values result(rows * columns);
    Product product{length, columns, {}, {}, {}};
    for (int64_t row = 0; row < rows; row++)
        product.add(row * matrices / rows, &inputs[row * length], &result[row * columns]);
    const ReadWeights read = [&](int64_t matrix, int64_t row, float *to) {
        std::copy_n(&weights[(matrix * columns + row) * length], length, to);
    };
    if (!quantised) {
        multiply_floats(threads, product, read);
        return result;
    }
    const int64_t panels = divide_up(columns, PANEL);
    std::vector<char> packed(matrices * panels * panel_bytes(length));
    for (int64_t i = 0; i < matrices * panels; i++) {
        pack_panel(read, length, columns, i / panels, i % panels, &packed[i * panel_bytes(length)]);
    }
    std::vector<ActivationBlock> blocks(rows * product.blocks());
    quantise_inputs(threads, product, blocks.data());
    multiply_packed(threads, product, blocks.data(), packed.data());
    return result;
}

static void check_products(Threads &threads, bool quantised) {
    int rows = 0;
    for (int64_t length : {1, 31, 32, 64, 100, 160, 256, 257, 416, 576, 896, 960, 1000, 1536}) {
        rows++;
        const int matrices = 1 + rows % 3 / 2, columns = 1 + draw() % 140;
        Values weights = noise(matrices * columns * length), inputs = noise(rows * length);
        inputs[0] = 300;  // an outlier, as real activations have
        const Values result = multiply(threads, weights, inputs, length, matrices, quantised);
        for (int row = 0; row < rows; row++) {
            for (int column = 0; column < columns; column++) {
                const float *x = &inputs[row * length],
                            *w = &weights[(row * matrices / rows * columns + column) * length];
                double exact = 0, squares = 0;
                for (int i = 0; i < length; i++) exact += double(x[i]) * w[i], squares += double(x[i]) * x[i];
                expect(result[row * columns + column], exact, std::sqrt(squares) * (quantised ? 0.04 : 4e-6),
                       "a product");
            }
        }
    }
    report(quantised ? "packed product" : "float product");
}

// These rotate into neighbours that are both as large as can be, which is what would overflow 16 bits.
static void check_saturation(Threads &threads) {
    for (float sign : {1.0f, -1.0f}) {
        Values weights(BLOCK), inputs(BLOCK);
        weights[0] = sign, inputs[0] = SIGNS[0];
        expect(multiply(threads, weights, inputs, BLOCK, 1, true)[0], sign * SIGNS[0], 0.01,
               "a product at its extremes");
    }
    report("extremes");
}

static void check_not_finite(Threads &threads) {
    for (float bad : {NAN, INFINITY, -INFINITY}) {
        Values sound = noise(300), spoilt = noise(300);
        spoilt[290] = bad;
        require(!std::isfinite(multiply(threads, sound, spoilt, 300, 1, true)[0]), "a bad activation was hidden");
        require(!std::isfinite(multiply(threads, spoilt, sound, 300, 1, true)[0]), "a bad weight was hidden");
        rms_norm(300, sound.data(), spoilt.data(), 1e-5f);
        require(!std::isfinite(sound[0]), "a norm hid a bad value");
        require(bad < 0 || std::isnan(exponentiate(300, spoilt.data())), "a softmax hid a bad value");
    }
    Values huge = noise(20, 1e30f);
    rms_norm(20, huge.data(), huge.data(), 1e-5f);
    require(std::isnan(huge[0]), "a norm hid its own overflow");
}

static std::vector<Half> halves(const Values &values) {
    std::vector<Half> result(values.size());
    to_halves(values.size(), result.data(), values.data());
    return result;
}

static float widened(Half half) { return widen(&half, 1)[0]; }

static void check_halves() {
    for (uint32_t half = 0; half < 0x7BFF; half++) {
        const float low = widened(half), high = widened(half + 1);
        const Values tried = {low, -low, (low + high) / 2, std::nextafter((low + high) / 2, high)};
        const std::vector<Half> right = {Half(half), Half(half | 0x8000), Half(half + half % 2), Half(half + 1)};
        require(halves(tried) == right, "rounding to 16 bits");
        expect(low, half < 1024 ? std::ldexp(half, -24) : std::ldexp(1024 + half % 1024, half / 1024 - 25), 0,
               "widening");
    }
    require(std::isinf(widened(halves({65520})[0])) && std::isnan(widened(halves({NAN})[0])), "overflow to 16 bits");
    report("halves");
}

static void check_attention() {
    int trial = 0;
    for (int count : {1, 2, 15, 16, 17, 33, 70, 131}) {
        const int group = ++trial, heads = 1 + trial % 3, key_width = 16 * (1 + trial % 6), width = 16 * (9 - trial);
        const int room = count + 7;
        const std::vector<Half> keys = halves(noise(room * heads * key_width)),
                                values = halves(noise(room * heads * width));
        const Values queries = noise(heads * group * key_width, 4), sinks = noise(heads * group, 3);
        std::vector<int32_t> cells(count);
        for (int32_t &cell : cells) cell = draw() % room;
        auto view = [&](const std::vector<Half> &cache, int size) {
            return CacheView{reinterpret_cast<const char *>(cache.data()), size_t(2 * heads * size), size_t(2 * size),
                             size};
        };
        const Attention attention{view(keys, key_width), view(values, width),   group,
                                  0.3f,                  trial % 2 ? 0 : 5.0f, trial % 3 ? nullptr : sinks.data()};
        Values result(heads * group * width);
        const Query query{queries.data(), size_t(key_width), cells.data(), count, result.data()};
        attend(attention, query, 0, 1);
        if (heads > 1) attend(attention, query, 1, heads);

        for (int head = 0; head < heads * group; head++) {
            std::vector<double> exact(width);
            double divisor = attention.sinks ? std::exp(sinks[head]) : 0;
            for (int32_t cell : cells) {
                const Half *key = attention.keys.at(cell, head / group),
                           *value = attention.values.at(cell, head / group);
                double score = 0;
                for (int i = 0; i < key_width; i++) score += 0.3 * queries[head * key_width + i] * widened(key[i]);
                const double weight = std::exp(attention.soft_cap ? 5 * std::tanh(score / 5) : score);
                divisor += weight;
                for (int i = 0; i < width; i++) exact[i] += weight * widened(value[i]);
            }
            for (int i = 0; i < width; i++) expect(result[head * width + i], exact[i] / divisor, 1e-5, "attention");
        }
    }
    report("attention");
}

static void check_rows() {
    for (int length : {1, 3, 15, 16, 17, 40, 97, 896}) {
        const Values row = noise(length, length < 90 ? 6 : 100);
        Values result(length);
        auto compare = [&](auto exact, const char *what) {
            for (int i = 0; i < length; i++)
                expect(result[i], exact(row[i]), 2e-6 * (1 + std::fabs(exact(row[i]))), what);
        };
        double mean = 0, squares = 0, exponentials = 0;
        for (double x : row) mean += x / length, squares += x * x / length, exponentials += std::exp(x / 2);
        rms_norm(length, result.data(), row.data(), 0.5f);
        compare([&](double x) { return x / std::sqrt(squares + 0.5); }, "rms_norm");
        layer_norm(length, result.data(), row.data(), 0.5f);
        compare([&](double x) { return (x - mean) / std::sqrt(squares - mean * mean + 0.5); }, "layer_norm");
        softmax(length, result.data(), row.data(), 0.5f);
        compare([&](double x) { return std::exp(x / 2) / exponentials; }, "softmax");
        map(length, result.data(), [](Floats x) { return silu(x); }, row.data());
        compare([](double x) { return x / (1 + std::exp(-x)); }, "silu");
        map(length, result.data(), [](Floats x) { return gelu(x); }, row.data());
        compare([](double x) { return x / 2 * (1 + std::tanh(std::sqrt(2 / PI) * (x + 0.044715 * x * x * x))); },
                "gelu");
    }
    int32_t order[5];
    argsort(5, order, Values{1, 3, 1, 3, 2}.data(), true);
    require(std::vector<int32_t>(order, order + 5) == std::vector<int32_t>{1, 3, 4, 0, 2}, "argsort");
    report("rows");
}

static void check_rope() {
    constexpr int PAIRS = 37;
    const Rope rope({PAIRS, 1e6f, 1, 1, nullptr, 0, 32, 1, 4096, true});
    for (int position : {0, 1, 77, 32767, 1000000}) {
        Values table(2 * PAIRS), head = noise(2 * PAIRS), neighbours = head, apart = head;
        rope.tabulate(position, table.data());
        rotate_head<true>(PAIRS, neighbours.data(), table.data());
        rotate_head<false>(PAIRS, apart.data(), table.data());
        for (int i = 0; i < PAIRS; i++) {
            const double angle = position * std::pow(1e6, -double(i) / PAIRS), cos = std::cos(angle),
                         sin = std::sin(angle);
            expect(neighbours[2 * i], head[2 * i] * cos - head[2 * i + 1] * sin, 3e-7, "rope");
            expect(neighbours[2 * i + 1], head[2 * i] * sin + head[2 * i + 1] * cos, 3e-7, "rope");
            expect(apart[i], head[i] * cos - head[PAIRS + i] * sin, 3e-7, "rope");
            expect(apart[PAIRS + i], head[i] * sin + head[PAIRS + i] * cos, 3e-7, "rope");
        }
    }
    report("rope");
}

// Each task runs once. The first waits for all the others, so it would wait for ever if its thread's run were not
// taken.
static void check_threads(Threads &threads) {
    for (int tasks = 0; tasks < 100; tasks++) {
        std::vector<int> runs(tasks);
        std::atomic<int> ended{0};
        threads.each(tasks, [&](int64_t task) {
            while (task == 0 && ended < tasks - 1) std::this_thread::yield();
            runs[task]++;
            ended++;
        });
        require(runs == std::vector<int>(tasks, 1), "a task was lost or repeated");
    }
}

int main() {
    Threads threads(3);
    check_threads(threads);
    check_halves();
    check_products(threads, true);
    check_products(threads, false);
    check_saturation(threads);
    check_not_finite(threads);
    check_attention();
    check_rows();
    check_rope();
}
