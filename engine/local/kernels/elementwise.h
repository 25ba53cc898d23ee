// The nodes of ggml's graph that work on one row at a time. Each returns false for a form that it does not know.
#pragma once

#include "rows.h"
#include "tensor.h"
#include "threads.h"

namespace jostle {

// Calls `kernel(length, result, row)` for each row of the node's first source.
template <class Result = float, class Kernel> bool by_row(Threads &threads, Tensor *node, Kernel kernel) {
    const Tensor *source = node->src[0];
    if (!have_float_rows({source}) || node->nb[0] != sizeof(Result)) return false;
    threads.each_row(ggml_nrows(node), source->ne[0], [&](int64_t row) {
        const Place place(node, row);
        kernel(source->ne[0], place.in<Result>(node), place.in(source));
    });
    return true;
}

template <class Function> bool by_element(Threads &threads, Tensor *node, Function function) {
    return by_row(threads, node, [&](int64_t length, float *to, const float *row) { map(length, to, function, row); });
}

template <class Function> bool binary(Threads &threads, Tensor *node, Function function) {
    const Tensor *left = node->src[0], *right = node->src[1];
    const int64_t length = node->ne[0];
    if (!have_float_rows({node, left, right}) || (right->ne[0] != length && right->ne[0] != 1)) return false;
    threads.each_row(ggml_nrows(node), length, [&](int64_t row) {
        const Place place(node, row);
        const float *other = place.in_repeated(right);
        if (right->ne[0] == length) map(length, place.in(node), function, place.in(left), other);
        else map(length, place.in(node), [&](Floats x) { return function(x, splat(*other)); }, place.in(left));
    });
    return true;
}

inline bool unary(Threads &threads, Tensor *node) {
    switch (ggml_get_unary_op(node)) {
        case GGML_UNARY_OP_SILU: return by_element(threads, node, [](Floats x) { return silu(x); });
        case GGML_UNARY_OP_GELU: return by_element(threads, node, [](Floats x) { return gelu(x); });
        case GGML_UNARY_OP_TANH: return by_element(threads, node, [](Floats x) { return tanh(x); });
        case GGML_UNARY_OP_SIGMOID: return by_element(threads, node, [](Floats x) { return sigmoid(x); });
        case GGML_UNARY_OP_RELU: return by_element(threads, node, [](Floats x) { return larger(Floats{}, x); });
        default: return false;
    }
}

// The gate and the value are two tensors, or the two halves of each row of one.
template <class Function> bool gate_with(Threads &threads, Tensor *node, Function function) {
    const bool halves = !node->src[1], swapped = node->op_params[1];
    const Tensor *gate = node->src[0], *value = halves ? gate : node->src[1];
    if (!have_float_rows({node, gate, value})) return false;
    const int64_t length = node->ne[0];
    const int64_t gate_start = halves && swapped ? length : 0, value_start = halves && !swapped ? length : 0;
    threads.each_row(ggml_nrows(node), length, [&](int64_t row) {
        const Place place(node, row);
        map(length, place.in(node), function, place.in(gate) + gate_start, place.in(value) + value_start);
    });
    return true;
}

inline bool gated(Threads &threads, Tensor *node) {
    switch (ggml_get_glu_op(node)) {
        case GGML_GLU_OP_SWIGLU: return gate_with(threads, node, [](Floats gate, Floats x) { return silu(gate) * x; });
        case GGML_GLU_OP_GEGLU: return gate_with(threads, node, [](Floats gate, Floats x) { return gelu(gate) * x; });
        case GGML_GLU_OP_SWIGLU_OAI: {
            const Floats slope = splat(float_parameter(node, 2)), limit = splat(float_parameter(node, 3));
            return gate_with(threads, node, [&](Floats gate, Floats x) {
                gate = gate > limit ? limit : gate;
                x = larger(-limit, x > limit ? limit : x);
                return gate * sigmoid(slope * gate) * (x + 1.0f);
            });
        }
        default: return false;
    }
}

inline bool elementwise(Threads &threads, Tensor *node) {
    const float first = float_parameter(node, 0), second = float_parameter(node, 1);
    auto with_parameter = [&](auto kernel) {
        return by_row(threads, node,
                      [&](int64_t length, float *to, const float *row) { kernel(length, to, row, first); });
    };
    switch (node->op) {
        case GGML_OP_ADD: return binary(threads, node, [](Floats a, Floats b) { return a + b; });
        case GGML_OP_MUL: return binary(threads, node, [](Floats a, Floats b) { return a * b; });
        case GGML_OP_SCALE: return by_element(threads, node, [&](Floats x) { return x * first + second; });
        case GGML_OP_UNARY: return unary(threads, node);
        case GGML_OP_GLU: return gated(threads, node);
        case GGML_OP_RMS_NORM: return with_parameter(rms_norm);
        case GGML_OP_NORM: return with_parameter(layer_norm);
        // With a mask it is attention over the cells as they lie, which would depend on the other sequences.
        case GGML_OP_SOFT_MAX: return !node->src[1] && !node->src[2] && with_parameter(softmax);
        case GGML_OP_SUM_ROWS:
            return by_row(threads, node, [](int64_t length, float *to, const float *row) { *to = total(length, row); });
        case GGML_OP_ARGSORT:
            return by_row<int32_t>(threads, node, [&](int64_t length, int32_t *to, const float *row) {
                argsort(length, to, row, node->op_params[0] == GGML_SORT_ORDER_DESC);
            });
        default: return false;
    }
}

}  // namespace jostle
