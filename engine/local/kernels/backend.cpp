// The kernels as a ggml device. A model that is loaded onto it has every node of its graph computed here.
#include "backend_abi.h"
#include "graph.h"
#include "peak.h"

namespace jostle {
namespace {

constexpr const char *NAME = "jostle";

struct Device {
    Model model;
    ggml_backend_device device{};
    ggml_backend_buffer_type buffer_type{};
    std::string error{}, foreign{};
};

Device &device_of(ggml_backend_dev_t device) { return *static_cast<Device *>(device->context); }
Executor &executor_of(ggml_backend_t backend) { return *static_cast<Executor *>(backend->context); }

// Zeros that take no memory until they are written. Given an address, it replaces what was there.
void *map_zeros(void *address, size_t size) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
    void *start = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (start == MAP_FAILED) return nullptr;
    prefer_huge_pages(start, size);
    return start;
}

// llama.cpp clears the whole KV cache when it makes one. Here that touches nothing, so memory follows the cells in use.
ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, size_t size) {
    void *start = map_zeros(nullptr, size);
    if (!start) return nullptr;
    ggml_backend_buffer_t buffer = ggml_backend_cpu_buffer_from_ptr(start, size);
    buffer->type = type;
    buffer->free = [](ggml_backend_buffer_t self) {
        munmap(ggml_backend_buffer_get_base(self), ggml_backend_buffer_get_size(self));
    };
    buffer->clear = [](ggml_backend_buffer_t self, uint8_t value) {
        void *base = ggml_backend_buffer_get_base(self);
        const size_t bytes = ggml_backend_buffer_get_size(self);
        if (value != 0 || !map_zeros(base, bytes)) std::memset(base, value, bytes);
    };
    return buffer;
}

// llama.cpp has read the whole file in, but little of it is needed beside the packed weights.
ggml_backend_buffer_t wrap_mapped(ggml_backend_dev_t, void *start, size_t size, size_t) {
    release_mapped(start, size);
    return ggml_backend_cpu_buffer_from_ptr(start, size);
}

ggml_status compute(ggml_backend_t backend, ggml_cgraph *graph) {
    try {
        executor_of(backend).compute(graph);
        return GGML_STATUS_SUCCESS;
    } catch (const std::exception &error) {
        device_of(backend->device).error = error.what();
        return GGML_STATUS_FAILED;
    }
}

ggml_backend_t start_backend(ggml_backend_dev_t device, const char *) {
    static ggml_guid guid = "jostle kernels.";
    auto *backend = new ggml_backend{};
    backend->guid = &guid;
    backend->device = device;
    backend->context = new Executor(device_of(device).model);
    backend->name = [](ggml_backend_t) { return NAME; };
    backend->compute = compute;
    backend->get_tensor = [](ggml_backend_t self, const Tensor *tensor, void *to, size_t offset, size_t size) {
        executor_of(self).copy(static_cast<char *>(to), row_at<char>(tensor, 0) + offset, size);
    };
    backend->free = [](ggml_backend_t self) {
        delete &executor_of(self);
        delete self;
    };
    return backend;
}

void describe(ggml_backend_dev_t, ggml_backend_dev_props *properties) {
    *properties = {};
    properties->name = properties->description = NAME;
    properties->type = GGML_BACKEND_DEVICE_TYPE_GPU;
    properties->caps.buffer_from_host_ptr = properties->caps.mmap_support = true;
}

ggml_backend_dev_t cpu() { return ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU); }

void fill_in(Device &self) {
    static ggml_backend_reg registry{BACKEND_ABI, [](ggml_backend_reg_t) { return NAME; }, {}, nullptr};

    ggml_backend_buffer_type &type = self.buffer_type;
    type.device = &self.device;
    type.name = [](ggml_backend_buffer_type_t) { return NAME; };
    type.allocate = allocate;
    type.alignment = [](ggml_backend_buffer_type_t) { return size_t(64); };
    type.is_host = [](ggml_backend_buffer_type_t) { return true; };

    ggml_backend_device &device = self.device;
    device.context = &self;
    device.registry = &registry;
    device.name = device.description = [](ggml_backend_dev_t) { return NAME; };
    device.memory = [](ggml_backend_dev_t, size_t *free, size_t *total) {
        ggml_backend_dev_memory(cpu(), free, total);
    };
    // To llama.cpp, a device that holds whole layers and their cache is a GPU.
    device.type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_GPU; };
    device.properties = describe;
    device.start = start_backend;
    device.buffer_type = [](ggml_backend_dev_t of) { return &device_of(of).buffer_type; };
    device.wrap_mapped = wrap_mapped;
    device.supports_operation = [](ggml_backend_dev_t, const Tensor *node) {
        return ggml_backend_dev_supports_op(cpu(), node);
    };
    device.supports_buffer_type = [](ggml_backend_dev_t, ggml_backend_buffer_type_t of) {
        return ggml_backend_buft_is_host(of);
    };
}

}  // namespace
}  // namespace jostle

#define EXPORT extern "C" __attribute__((visibility("default")))

// A device for one model, or null if ggml's interface is another version.
EXPORT ggml_backend_dev_t jostle_open(const char *folder, int threads, void (*alive)()) {
    using namespace jostle;
    if (ggml_backend_dev_backend_reg(cpu())->api_version != BACKEND_ABI) return nullptr;
    auto *self = new Device{{Threads(threads), PackedWeights(folder), alive, {}}};
    fill_in(*self);
    return &self->device;
}

EXPORT void jostle_close(ggml_backend_dev_t device) { delete &jostle::device_of(device); }

// Why the latest graph that failed did.
EXPORT const char *jostle_error(ggml_backend_dev_t device) { return jostle::device_of(device).error.c_str(); }

// The names of the foreign operations so far, with spaces between.
EXPORT const char *jostle_foreign(ggml_backend_dev_t device) {
    jostle::Device &self = jostle::device_of(device);
    self.foreign.clear();
    for (const std::string &name : self.model.foreign) self.foreign += name + " ";
    return self.foreign.c_str();
}

EXPORT double jostle_peak_rate(ggml_backend_dev_t device) {
    return jostle::peak_rate(jostle::device_of(device).model.threads);
}
