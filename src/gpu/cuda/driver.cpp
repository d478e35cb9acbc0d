// The CUDA plug-in. It uses only the driver's library, so it works beside any version of the CUDA runtime, and it
// never starts the driver for a program that has not.

#include <atomic>
#include <deque>
#include <map>

#include "gpu/cuda/links.hpp"
#include "gpu/cuda/queue.hpp"

namespace tutti::gpu {
namespace {

class CudaDriver final : public Driver {
 public:
  bool is_started() override {
    if (is_started_.load(std::memory_order_relaxed)) return true;
    CUcontext current = nullptr;
    if (cuCtxGetCurrent(&current) != CUDA_SUCCESS) return false;
    return is_started_ = true;
  }

  bool locate(Address address, Allocation& allocation) override {
    unsigned type = 0;
    if (!ask(address, {CU_POINTER_ATTRIBUTE_MEMORY_TYPE}, {&type}) || type != CU_MEMORYTYPE_DEVICE) return false;
    // The driver may write less than a word for a truth value.
    std::uint64_t is_managed = 0;
    std::uint64_t is_shareable = 0;
    int ordinal = 0;
    allocation = {};
    ask<7>(address,
           {CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE, CU_POINTER_ATTRIBUTE_BUFFER_ID, CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE},
           {&allocation.context, &ordinal, &allocation.base, &allocation.bytes, &allocation.id, &is_managed,
            &is_shareable});
    allocation.is_managed = is_managed != 0;
    allocation.is_shareable = is_shareable != 0 && !allocation.is_managed;
    // Memory from a pool or from cuMemMap belongs to no context.
    if (allocation.context == nullptr) allocation.context = primary_context(ordinal);
    name_context(allocation);
    return true;
  }

  Failure start(int turn, Allocation& context) override {
    int count = 0;
    if (const Failure failure = failure_of(cuInit(0))) return failure;
    if (cuDeviceGetCount(&count) != CUDA_SUCCESS || count == 0) return "there is no GPU";
    context = {.context = primary_context(turn % count)};
    if (context.context == nullptr) return "the GPU takes no further context";
    name_context(context);
    return nullptr;
  }

  Failure make_queue(void* context, Queue*& queue) override {
    const std::scoped_lock lock(mutex_);
    const Failure failure = queues_.emplace_back(static_cast<CUcontext>(context)).prepare();
    failure != nullptr ? queues_.pop_back() : void(queue = &queues_.back());
    return failure;
  }

  Link link(const BusId& from, const BusId& to) override { return find_link(from, to); }

 private:
  template <std::size_t count = 1>
  static bool ask(Address address, std::array<CUpointer_attribute, count> questions, std::array<void*, count> answers) {
    return cuPointerGetAttributes(count, questions.data(), answers.data(), address) == CUDA_SUCCESS;
  }

  static void name_context(Allocation& allocation) {
    unsigned long long id = 0;
    cuCtxGetId(static_cast<CUcontext>(allocation.context), &id);
    allocation.context_id = id;
  }

  CUcontext primary_context(int ordinal) {
    const std::scoped_lock lock(mutex_);
    CUcontext& context = primary_contexts_[ordinal];
    CUdevice device = 0;
    if (context == nullptr && cuDeviceGet(&device, ordinal) == CUDA_SUCCESS) cuDevicePrimaryCtxRetain(&context, device);
    return context;
  }

  std::atomic<bool> is_started_ = false;
  std::mutex mutex_;
  std::map<int, CUcontext> primary_contexts_;
  std::deque<CudaQueue> queues_;
};

}  // namespace
}  // namespace tutti::gpu

[[gnu::visibility("default")]] tutti::gpu::Driver* tutti_gpu_driver() {
  // Never destroyed, since a program may call MPI while it exits.
  static auto* const driver = new tutti::gpu::CudaDriver;
  return driver;
}
