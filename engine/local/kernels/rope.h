// Rotary position embedding (Su et al., 2021), with the scaling of YaRN (Peng et al., 2023).
#pragma once

#include <vector>

#include "rows.h"

namespace jostle {

struct RopeSettings {
    int pairs;
    float base, scale, magnitude;
    const float *divisors;  // one for each pair's frequency, or null
    // YaRN leaves a pair unscaled if it turns more than `fast_turns` times in the trained length, scales it fully below
    // `slow_turns`, and mixes the two in between. It is off where `mix` is 0.
    float mix, fast_turns, slow_turns;
    int trained_length;
    bool whole_bounds;
};

class Rope {
public:
    explicit Rope(const RopeSettings &settings) : magnitude(settings.magnitude) {
        const double log_base = precise_log(settings.base);
        double low = 0, high = 0;
        if (settings.mix != 0) {
            auto pair_that_turns = [&](double times) {
                return settings.pairs * precise_log(settings.trained_length / (2 * PI * times)) / log_base;
            };
            low = pair_that_turns(settings.fast_turns), high = pair_that_turns(settings.slow_turns);
            if (settings.whole_bounds) low = std::floor(low), high = std::ceil(high);
            low = std::max(low, 0.0), high = std::min(high, 2.0 * settings.pairs - 1);
            magnitude *= 1 - 0.1 * precise_log(settings.scale);
        }
        for (int pair = 0; pair < settings.pairs; pair++) {
            double frequency = precise_exp(-log_base * pair / settings.pairs);
            if (settings.divisors) frequency /= settings.divisors[pair];
            const double ramp = std::clamp((pair - low) / std::max(high - low, 0.001), 0.0, 1.0);
            const double unscaled = settings.mix * (1 - ramp);
            frequencies.push_back(frequency * (settings.scale * (1 - unscaled) + unscaled));
        }
    }

    // Writes each pair's cosine, and then each pair's sine.
    void tabulate(int32_t position, float *table) const {
        for (size_t pair = 0; pair < frequencies.size(); pair++) {
            const Turn angle = turn(position * frequencies[pair]);
            table[pair] = float(angle.cos * magnitude);
            table[frequencies.size() + pair] = float(angle.sin * magnitude);
        }
    }

private:
    double magnitude;
    std::vector<double> frequencies;
};

// A pair is two neighbours, or else one value from each half of the head.
template <bool NEIGHBOURS> void rotate_head(int pairs, float *head, const float *table) {
    for (int pair = 0; pair < pairs; pair++) {
        float &x = head[NEIGHBOURS ? 2 * pair : pair], &y = head[NEIGHBOURS ? 2 * pair + 1 : pairs + pair];
        const float cos = table[pair], sin = table[pairs + pair];
        // These are fused by hand: a vectoriser that sees a complex product may fuse it even when told not to.
        const float turned_x = std::fma(x, cos, -(y * sin)), turned_y = std::fma(x, sin, y * cos);
        x = turned_x, y = turned_y;
    }
}

}  // namespace jostle
