// A model's quantised matrices, packed once into a folder and then mapped, so that all workers share one copy.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <unordered_map>

#include "ggml-backend.h"
#include "product.h"
#include "rows.h"
#include "tensor.h"

namespace jostle {

inline void prefer_huge_pages([[maybe_unused]] void *start, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
    madvise(start, size, MADV_HUGEPAGE);
#endif
}

// Takes part of a mapped file out of this process's memory. Reading it would bring it back.
inline void release_mapped(const void *start, size_t size) {
    const size_t into_page = reinterpret_cast<uintptr_t>(start) % sysconf(_SC_PAGESIZE);
    madvise(const_cast<char *>(static_cast<const char *>(start)) - into_page, size + into_page, MADV_DONTNEED);
}

// The check matters: memory that is no mapped file would be lost.
inline void release_if_mapped(const Tensor *tensor) {
    if (tensor->buffer && std::strcmp(ggml_backend_buffer_name(tensor->buffer), "CPU_Mapped") == 0) {
        release_mapped(tensor->data, ggml_nbytes(tensor));
    }
}

// ggml's own routines give the same floats on every build, since each product in them that is added to is exact.
inline ReadWeights reader_of(const Tensor *weights) {
    return [weights](int64_t matrix, int64_t row, float *to) {
        const void *from = row_at<char>(weights, row, matrix % weights->ne[2], matrix / weights->ne[2]);
        const int64_t length = weights->ne[0];
        auto unchanged = [](Floats x) { return x; };
        if (weights->type == GGML_TYPE_F32) map(length, to, unchanged, static_cast<const float *>(from));
        else if (weights->type == GGML_TYPE_F16) map(length, to, unchanged, static_cast<const Half *>(from));
        else ggml_get_type_traits(weights->type)->to_float(from, to, length);
    };
}

class PackedWeights {
public:
    // Only one process at a time may pack into `folder`.
    explicit PackedWeights(std::string folder) : folder(std::move(folder)) {}
    PackedWeights(const PackedWeights &) = delete;

    ~PackedWeights() {
        for (auto &[name, mapping] : mappings) munmap(mapping.start, mapping.size);
    }

    const char *of(Threads &threads, const Tensor *weights) {
        auto found = mappings.find(weights->name);
        if (found == mappings.end()) found = mappings.emplace(weights->name, open(threads, weights)).first;
        return static_cast<const char *>(found->second.start);
    }

private:
    struct Mapping {
        void *start;
        size_t size;
    };

    struct File {
        int descriptor;
        File(const std::string &path, int flags) : descriptor(::open(path.c_str(), flags | O_CLOEXEC, 0644)) {
            if (descriptor < 0) fail(errno, path);
        }
        ~File() { close(descriptor); }
    };

    [[noreturn]] static void fail(int error, const std::string &path) {
        throw std::system_error(error, std::generic_category(), "the packed weights cannot be kept in " + path);
    }

    static int64_t panels(const Tensor *weights) {
        return divide_up(weights->ne[1], PANEL) * weights->ne[2] * weights->ne[3];
    }

    Mapping open(Threads &threads, const Tensor *weights) {
        // llama.cpp loads only tensors whose names it has made itself, so a name is safe in a path.
        const std::string path = folder + "/" + weights->name;
        const size_t size = panels(weights) * panel_bytes(weights->ne[0]);
        struct stat status;
        if (stat(path.c_str(), &status) != 0 || size_t(status.st_size) != size) {
            write(threads, weights, path);
            release_if_mapped(weights);
        }
        const File file(path, O_RDONLY);
        void *start = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor, 0);
        if (start == MAP_FAILED) fail(errno, path);
        prefer_huge_pages(start, size);
        return {start, size};
    }

    // The file appears whole or not at all.
    static void write(Threads &threads, const Tensor *weights, const std::string &path) {
        const std::string draft = path + ".part";
        const File file(draft, O_WRONLY | O_CREAT | O_TRUNC);
        const int64_t length = weights->ne[0], columns = weights->ne[1], per_matrix = divide_up(columns, PANEL);
        const size_t size = panel_bytes(length);
        const ReadWeights read = reader_of(weights);
        std::atomic<int> error{0};
        threads.each(panels(weights), [&](int64_t panel) {
            std::vector<char> bytes(size);
            pack_panel(read, length, columns, panel / per_matrix, panel % per_matrix, bytes.data());
            const ssize_t written = pwrite(file.descriptor, bytes.data(), size, panel * size);
            if (written != ssize_t(size)) error = written < 0 ? errno : ENOSPC;
        });
        if (!error && (fsync(file.descriptor) != 0 || rename(draft.c_str(), path.c_str()) != 0)) error = errno;
        if (error) {
            unlink(draft.c_str());
            fail(error, path);
        }
#ifdef POSIX_FADV_DONTNEED
        posix_fadvise(file.descriptor, 0, 0, POSIX_FADV_DONTNEED);  // so that it is read back in huge pages
#endif
    }

    std::string folder;
    std::unordered_map<std::string, Mapping> mappings;
};

}  // namespace jostle
