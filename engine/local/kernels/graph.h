// Computes llama.cpp's graph, one node after another.
#pragma once

#include <set>

#include "cache.h"
#include "elementwise.h"
#include "ggml-cpu.h"
#include "packed.h"
#include "rope.h"

namespace jostle {

// What lasts as long as a model is loaded.
struct Model {
    Threads threads;
    PackedWeights packed;
    void (*alive)();  // called about once a second during a graph that takes longer
    // Operations that were left to ggml, and whose rounding may depend on the batch or on the build.
    std::set<std::string> foreign;
};

// One for each of llama.cpp's contexts.
class Executor {
public:
    explicit Executor(Model &model) : model(model), threads(model.threads) {}

    void compute(ggml_cgraph *graph) {
        std::fesetenv(FE_DFL_ENV);  // another library may have switched denormals off
        cache.begin_graph();
        quantised_source = tabulated = nullptr;
        int64_t reported = ggml_time_ms();
        for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
            if (const int64_t now = ggml_time_ms(); now - reported > 1000) {
                model.alive();
                reported = now;
            }
            Tensor *node = ggml_graph_node(graph, i);
            if (!(node->flags & GGML_TENSOR_FLAG_COMPUTE) || ggml_is_empty(node) || run(node)) continue;
            if (!is_exact(node)) model.foreign.insert(ggml_op_desc(node));
            leave_to_ggml(node);
            // A few rows of the embedding table would otherwise keep all of it in memory.
            if (node->op == GGML_OP_GET_ROWS) release_if_mapped(node->src[0]);
        }
    }

    // Logits are tens of megabytes.
    void copy(char *to, const char *from, size_t size) {
        constexpr size_t PIECE = 1 << 18;
        threads.each(divide_up(size, PIECE), [&](int64_t i) {
            std::memcpy(to + i * PIECE, from + i * PIECE, std::min(PIECE, size - i * PIECE));
        });
    }

private:
    bool run(Tensor *node) {
        switch (node->op) {
            case GGML_OP_NONE:
            case GGML_OP_VIEW:
            case GGML_OP_RESHAPE:
            case GGML_OP_PERMUTE:
            case GGML_OP_TRANSPOSE: return true;
            case GGML_OP_MUL_MAT:
            case GGML_OP_MUL_MAT_ID: return multiply(node);
            case GGML_OP_ROPE: return rope(node);
            case GGML_OP_SET_ROWS: return cache.write(threads, node);
            case GGML_OP_FLASH_ATTN_EXT: return cache.read(threads, node);
            default: return elementwise(threads, node);
        }
    }

    // These move values, or apply one IEEE operation to each, so any build of ggml gives the same bits.
    static bool is_exact(const Tensor *node) {
        static const std::set<ggml_op> exact = {
            GGML_OP_GET_ROWS, GGML_OP_SET_ROWS, GGML_OP_CPY, GGML_OP_CONT, GGML_OP_DUP,    GGML_OP_CONCAT,
            GGML_OP_REPEAT,   GGML_OP_PAD,      GGML_OP_FILL, GGML_OP_ADD, GGML_OP_ADD_ID, GGML_OP_SUB,
            GGML_OP_MUL,      GGML_OP_DIV,      GGML_OP_SQR, GGML_OP_SQRT, GGML_OP_CLAMP};
        return exact.count(node->op);
    }

    // On one thread, since some of ggml's sums are split by the number of threads.
    void leave_to_ggml(Tensor *node) {
        const size_t size = ggml_graph_overhead_custom(1, false);
        ggml_context *context = ggml_init({size, foreign_graph.reserve(size), true});
        ggml_cgraph *graph = ggml_new_graph_custom(context, 1, false);
        ggml_graph_add_node(graph, node);
        ggml_cplan plan = ggml_graph_plan(graph, 1, nullptr);
        plan.work_data = foreign_work.reserve(plan.work_size);
        const ggml_status status = ggml_graph_compute(graph, &plan);
        ggml_free(context);
        if (status != GGML_STATUS_SUCCESS) throw std::runtime_error(std::string(ggml_op_desc(node)) + " failed");
    }

    static void list_rows(const Tensor *node, Product &product) {
        const Tensor *weights = node->src[0], *inputs = node->src[1];
        for (int64_t row = 0; row < ggml_nrows(node); row++) {
            const Place place(node, row);
            const int64_t i2 = place.i2 / (node->ne[2] / weights->ne[2]),
                          i3 = place.i3 / (node->ne[3] / weights->ne[3]);
            product.add(i3 * weights->ne[2] + i2, place.in(inputs), place.in(node));
        }
    }

    // A row is one of a token's choices. An expert of -1 means that there is none.
    static void list_rows_by_expert(const Tensor *node, Product &product) {
        const Tensor *inputs = node->src[1], *experts = node->src[2];
        std::vector<std::pair<int32_t, int64_t>> choices;
        for (int64_t row = 0; row < ggml_nrows(node); row++) {
            const Place place(node, row);
            choices.emplace_back(row_at<int32_t>(experts, place.i2)[place.i1], row);
        }
        std::sort(choices.begin(), choices.end());
        for (auto [expert, row] : choices) {
            const Place place(node, row);
            if (expert < 0) std::fill_n(place.in(node), node->ne[0], 0.0f);
            else product.add(expert, place.in_repeated(inputs), place.in(node));
        }
    }

    bool multiply(Tensor *node) {
        const Tensor *weights = node->src[0], *inputs = node->src[1];
        const bool has_experts = node->op == GGML_OP_MUL_MAT_ID;
        const bool is_readable = weights->type == GGML_TYPE_F32 || ggml_get_type_traits(weights->type)->to_float;
        if (!have_float_rows({node, inputs}) || !has_rows_of(weights->type, weights) || !is_readable) return false;
        if (has_experts && !has_rows_of(GGML_TYPE_I32, node->src[2])) return false;

        Product product{weights->ne[0], weights->ne[1], {}, {}, {}};
        if (has_experts) list_rows_by_expert(node, product);
        else list_rows(node, product);

        const bool is_in_file = !weights->view_src && weights->buffer &&
                                ggml_backend_buffer_get_usage(weights->buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS;
        if (!is_in_file || !ggml_is_quantized(weights->type)) {
            multiply_floats(threads, product, reader_of(weights));
            return true;
        }
        // Queries, keys and values have one input, and so have the gate and the up projection.
        ActivationBlock *blocks = quantised.reserve(product.rows() * product.blocks());
        if (inputs != quantised_source || product.inputs != quantised_rows) quantise_inputs(threads, product, blocks);
        quantised_source = inputs;
        quantised_rows = product.inputs;
        multiply_packed(threads, product, blocks, model.packed.of(threads, weights));
        return true;
    }

    bool rope(Tensor *node) {
        const Tensor *heads = node->src[0];
        const int pairs = node->op_params[1] / 2, mode = node->op_params[2], start = node->op_params[15];
        if (!have_float_rows({node, heads}) || (mode != GGML_ROPE_TYPE_NORMAL && mode != GGML_ROPE_TYPE_NEOX))
            return false;
        const float *table = rope_table(node);
        threads.each_row(node->ne[2] * node->ne[3], node->ne[0] * node->ne[1], [&](int64_t row) {
            const int64_t token = row % node->ne[2], slice = row / node->ne[2];
            for (int64_t index = 0; index < node->ne[1]; index++) {
                float *head = row_at(node, index, token, slice);
                std::memmove(head, row_at(heads, index, token, slice), node->ne[0] * sizeof(float));
                if (mode == GGML_ROPE_TYPE_NORMAL) rotate_head<true>(pairs, head + start, table + token * 2 * pairs);
                else rotate_head<false>(pairs, head + start, table + token * 2 * pairs);
            }
        });
        return true;
    }

    // Most models use one table for all their layers.
    const float *rope_table(const Tensor *node) {
        const Tensor *positions = node->src[1], *divisors = node->src[2];
        const int pairs = node->op_params[1] / 2;
        float *table = angles.reserve(positions->ne[0] * 2 * pairs);
        const void *divisor_data = divisors ? divisors->data : nullptr;
        if (tabulated && positions == tabulated->src[1] && divisor_data == tabulated_divisors &&
            std::memcmp(node->op_params, tabulated->op_params, sizeof node->op_params) == 0) {
            return table;
        }
        RopeSettings settings;
        settings.pairs = pairs;
        settings.divisors = static_cast<const float *>(divisor_data);
        settings.whole_bounds = node->op_params[3] == 0;
        settings.trained_length = node->op_params[4];
        settings.base = float_parameter(node, 5);
        settings.scale = float_parameter(node, 6);
        settings.mix = float_parameter(node, 7);
        settings.magnitude = float_parameter(node, 8);
        settings.fast_turns = float_parameter(node, 9);
        settings.slow_turns = float_parameter(node, 10);
        const Rope rope(settings);
        threads.each(positions->ne[0], [&](int64_t token) {
            rope.tabulate(row_at<int32_t>(positions, 0)[token], table + token * 2 * pairs);
        });
        tabulated = node;
        tabulated_divisors = divisor_data;
        return table;
    }

    Model &model;
    Threads &threads;
    Cache cache;

    Scratch<ActivationBlock> quantised;
    const Tensor *quantised_source = nullptr;
    std::vector<const float *> quantised_rows;

    Scratch<float> angles;
    const Tensor *tabulated = nullptr;
    const void *tabulated_divisors = nullptr;

    Scratch<uint8_t> foreign_graph, foreign_work;
};

}  // namespace jostle
