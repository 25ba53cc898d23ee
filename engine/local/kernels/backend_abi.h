// The layout of version 3 of ggml's backend interface, whose header is not installed with the library.
//
// Only the entries that jostle fills or reads have names. `jostle_open` checks the version.
#pragma once

#include "ggml-backend.h"

constexpr int BACKEND_ABI = 3;

struct ggml_backend_reg {
    int api_version;
    const char *(*name)(ggml_backend_reg_t);
    void *unused_1[3];
    void *context;
};

struct ggml_backend_buffer_type {
    const char *(*name)(ggml_backend_buffer_type_t);
    ggml_backend_buffer_t (*allocate)(ggml_backend_buffer_type_t, size_t);
    void *unused_1[1];
    size_t (*alignment)(ggml_backend_buffer_type_t);
    void *unused_2[3];
    bool (*is_host)(ggml_backend_buffer_type_t);
    ggml_backend_dev_t device;
    void *context;
};

// ggml allocates these, so the fields after `type` can be left out.
struct ggml_backend_buffer {
    void (*free)(ggml_backend_buffer_t);
    void *unused_1[8];
    void (*clear)(ggml_backend_buffer_t, uint8_t);
    void *unused_2[4];
    ggml_backend_buffer_type_t type;
};

struct ggml_backend {
    ggml_guid_t guid;
    const char *(*name)(ggml_backend_t);
    void (*free)(ggml_backend_t);
    void *unused_1[1];
    void (*get_tensor)(ggml_backend_t, const ggml_tensor *, void *, size_t offset, size_t size);
    void *unused_2[8];
    ggml_status (*compute)(ggml_backend_t, ggml_cgraph *);
    void *unused_3[3];
    ggml_backend_dev_t device;
    void *context;
};

struct ggml_backend_device {
    const char *(*name)(ggml_backend_dev_t);
    const char *(*description)(ggml_backend_dev_t);
    void (*memory)(ggml_backend_dev_t, size_t *free, size_t *total);
    enum ggml_backend_dev_type (*type)(ggml_backend_dev_t);
    void (*properties)(ggml_backend_dev_t, ggml_backend_dev_props *);
    ggml_backend_t (*start)(ggml_backend_dev_t, const char *);
    ggml_backend_buffer_type_t (*buffer_type)(ggml_backend_dev_t);
    void *unused_1[1];
    ggml_backend_buffer_t (*wrap_mapped)(ggml_backend_dev_t, void *, size_t size, size_t largest_tensor);
    bool (*supports_operation)(ggml_backend_dev_t, const ggml_tensor *);
    bool (*supports_buffer_type)(ggml_backend_dev_t, ggml_backend_buffer_type_t);
    void *unused_2[4];
    ggml_backend_reg_t registry;
    void *context;
};
