// Reading ggml's tensors.
#pragma once

#include <initializer_list>

#include "ggml.h"
#include "simd.h"

namespace jostle {

using Tensor = ggml_tensor;

template <class T = float> T *row_at(const Tensor *tensor, int64_t i1, int64_t i2 = 0, int64_t i3 = 0) {
    char *data = static_cast<char *>(tensor->data);
    return reinterpret_cast<T *>(data + i1 * tensor->nb[1] + i2 * tensor->nb[2] + i3 * tensor->nb[3]);
}

// A row's place along the three outer dimensions.
struct Place {
    int64_t i1, i2, i3;

    Place(const Tensor *tensor, int64_t row)
        : i1(row % tensor->ne[1]), i2(row / tensor->ne[1] % tensor->ne[2]), i3(row / tensor->ne[1] / tensor->ne[2]) {}

    template <class T = float> T *in(const Tensor *tensor) const { return row_at<T>(tensor, i1, i2, i3); }

    // In a smaller tensor that is repeated to fit.
    const float *in_repeated(const Tensor *tensor) const {
        return row_at(tensor, i1 % tensor->ne[1], i2 % tensor->ne[2], i3 % tensor->ne[3]);
    }
};

inline bool has_rows_of(ggml_type type, const Tensor *tensor) {
    return tensor->type == type && tensor->nb[0] == ggml_type_size(type);
}

inline bool have_float_rows(std::initializer_list<const Tensor *> tensors) {
    for (const Tensor *tensor : tensors) {
        if (!has_rows_of(GGML_TYPE_F32, tensor)) return false;
    }
    return true;
}

inline float float_parameter(const Tensor *node, int index) { return load<float>(&node->op_params[index]); }

// The tensor that owns the memory.
inline const Tensor *owner(const Tensor *tensor) { return tensor->view_src ? tensor->view_src : tensor; }

}  // namespace jostle
