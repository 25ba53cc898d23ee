// The nodes of ggml's graph that write and read the KV cache. Each returns false for a form that it does not know.
#pragma once

#include <unordered_map>

#include "attention.h"
#include "tensor.h"

namespace jostle {

// llama.cpp's mask says which cells a token may see, but not their positions. A sequence's cells are always written in
// the order of their positions, shared ones too, so it is enough to remember when each was written.
class Cache {
public:
    // A mask's memory is filled anew for each graph.
    void begin_graph() { visible.clear(); }

    bool write(Threads &threads, Tensor *node) {
        const Tensor *rows = node->src[0], *cells = node->src[1];
        if (!has_rows_of(GGML_TYPE_F16, node) || !have_float_rows({rows}) || !has_rows_of(GGML_TYPE_I64, cells) ||
            !ggml_is_matrix(node)) {
            return false;
        }
        const int64_t *cell = row_at<int64_t>(cells, 0);
        std::vector<uint64_t> &times = written[owner(node)];
        for (int64_t row = 0; row < rows->ne[1]; row++) {
            if (size_t(cell[row]) >= times.size()) times.resize(cell[row] + 1);
            times[cell[row]] = ++clock;
        }
        threads.each_row(rows->ne[1], rows->ne[0], [&](int64_t row) {
            to_halves(rows->ne[0], row_at<Half>(node, cell[row]), row_at(rows, row));
        });
        return true;
    }

    bool read(Threads &threads, Tensor *node) {
        const Tensor *queries = node->src[0], *keys = node->src[1], *values = node->src[2], *mask = node->src[3];
        const Tensor *sinks = node->src[4];
        const bool has_alibi = float_parameter(node, 1) != 0;
        if (has_alibi || !have_float_rows({queries}) || !is_cache(keys) || !is_cache(values) ||
            keys->ne[2] != values->ne[2] || !mask || mask->op != GGML_OP_NONE || mask->ne[2] != 1) {
            return false;
        }
        const int heads = int(keys->ne[2]);
        const Attention attention{view(keys),
                                  view(values),
                                  int(queries->ne[2] / heads),
                                  float_parameter(node, 0),
                                  float_parameter(node, 2),
                                  sinks ? row_at(sinks, 0) : nullptr};
        const std::vector<Cells> &cells = visible_cells(threads, node);
        const int64_t tokens = int64_t(cells.size()), per_slice = queries->ne[1];
        // A token's heads are split among threads only when there are too few tokens to go round.
        const int64_t shares = std::min<int64_t>(heads, divide_up(2 * threads.count(), tokens));
        threads.each(tokens * shares, [&](int64_t task) {
            const int64_t token = task / shares, share = task % shares, row = token % per_slice,
                          slice = token / per_slice;
            const Query query{row_at(queries, row, 0, slice), queries->nb[2] / sizeof(float), cells[token].data(),
                              int64_t(cells[token].size()), row_at(node, 0, row, slice)};
            attend(attention, query, int(heads * share / shares), int(heads * (share + 1) / shares));
        });
        return true;
    }

private:
    using Cells = std::vector<int32_t>;

    bool is_cache(const Tensor *tensor) const {
        return has_rows_of(GGML_TYPE_F16, tensor) && tensor->ne[0] % PARTIALS == 0 && tensor->ne[3] == 1 &&
               written.count(owner(tensor));
    }

    static CacheView view(const Tensor *tensor) {
        return {row_at<char>(tensor, 0), tensor->nb[1], tensor->nb[2], int(tensor->ne[0])};
    }

    // Each token's cells, by position. Layers that share a mask share this.
    const std::vector<Cells> &visible_cells(Threads &threads, const Tensor *node) {
        constexpr Half HIDDEN = 0xFC00;  // minus infinity
        const Tensor *queries = node->src[0], *mask = node->src[3], *cell_of_column = node->src[5];
        std::vector<Cells> &lists = visible[mask];
        if (!lists.empty()) return lists;
        const std::vector<uint64_t> &times = written[owner(node->src[1])];
        lists.resize(queries->ne[1] * queries->ne[3]);
        threads.each(lists.size(), [&](int64_t token) {
            const int64_t slice = token / queries->ne[1];
            const Half *marks = row_at<Half>(mask, token % queries->ne[1], 0, slice % mask->ne[3]);
            const int32_t *cell = cell_of_column ? row_at<int32_t>(cell_of_column, slice) : nullptr;
            Cells &list = lists[token];
            for (int32_t column = 0; column < mask->ne[0]; column++) {
                if (marks[column] != HIDDEN) list.push_back(cell ? cell[column] : column);
            }
            std::sort(list.begin(), list.end(), [&](int32_t a, int32_t b) { return times[a] < times[b]; });
        });
        return lists;
    }

    uint64_t clock = 0;
    std::unordered_map<const Tensor *, std::vector<uint64_t>> written;  // by layer, and then by cell
    std::unordered_map<const Tensor *, std::vector<Cells>> visible;     // by mask, and then by token
};

}  // namespace jostle
