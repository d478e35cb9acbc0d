// The CUDA plug-in. It uses only the driver's library, so it works beside any version of the CUDA runtime, and it
// never starts the driver for a program that has not.

#include <sys/mman.h>
#include <unistd.h>

#include <deque>
#include <map>

#include "gpu/cuda/links.hpp"
#include "gpu/cuda/mappings.hpp"
#include "gpu/cuda/queue.hpp"

namespace tutti::gpu {
namespace {

class CudaDriver final : public Driver {
 public:
  HostPages& host_pages() override { return host_pages_; }

  Failure locate(Address address, Allocation& allocation) override {
    using enum Allocation::Kind;
    allocation = {};
    unsigned type = 0;
    // The driver may write less than a word for a truth value.
    std::uint64_t is_managed = 0;
    std::uint64_t is_shareable = 0;
    std::uint64_t copies_synchronize = 0;
    int ordinal = 0;
    const CUresult result =
        ask<2>(address, {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED}, {&type, &is_managed});
    // A driver that is not running has no memory.
    if (result == CUDA_ERROR_NOT_INITIALIZED || result == CUDA_ERROR_DEINITIALIZED) return nullptr;
    if (result != CUDA_SUCCESS || type == 0) return failure_of(result);
    allocation.kind = is_managed != 0 ? managed : type == CU_MEMORYTYPE_HOST ? pinned : device;
    if (allocation.kind == pinned) return nullptr;

    if (const Failure failure = failure_of(ask<6>(
            address,
            {CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
             CU_POINTER_ATTRIBUTE_RANGE_SIZE, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
             CU_POINTER_ATTRIBUTE_SYNC_MEMOPS},
            {&allocation.context, &ordinal, &allocation.base, &allocation.bytes, &is_shareable, &copies_synchronize})))
      return failure;
    allocation.is_shareable = is_shareable != 0 && allocation.kind == device;
    allocation.copies_synchronize = copies_synchronize != 0;
    // Memory from a pool or from cuMemMap belongs to no context.
    if (allocation.context == nullptr) allocation.context = primary_context(ordinal);
    return name_context(allocation);
  }

  /// The driver knows only what the program has asked for. Else the page tables tell.
  bool is_on_cpu(Address address) override {
    for (const auto question :
         {CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION}) {
      CUdevice place = CU_DEVICE_INVALID;
      if (cuMemRangeGetAttribute(&place, sizeof place, question, address, 1) == CUDA_SUCCESS &&
          place != CU_DEVICE_INVALID)
        return place == CU_DEVICE_CPU;
    }
    unsigned char state = 0;
    return mincore(reinterpret_cast<void*>(address - address % getpagesize()), 1, &state) == 0 && state % 2 == 1;
  }

  Failure start(int turn, Allocation& context) override {
    int count = 0;
    if (const Failure failure = failure_of(cuInit(0))) return failure;
    if (cuDeviceGetCount(&count) != CUDA_SUCCESS || count == 0) return "there is no GPU";
    context = {.context = primary_context(turn % count)};
    if (context.context == nullptr) return "the GPU takes no further context";
    return name_context(context);
  }

  Failure make_queue(void* context, Queue*& queue) override {
    const std::scoped_lock lock(mutex_);
    const Failure failure = queues_.emplace_back(static_cast<CUcontext>(context)).prepare();
    failure != nullptr ? queues_.pop_back() : void(queue = &queues_.back());
    return failure;
  }

  Link link(const BusId& from, const BusId& to) override { return find_link(from, to); }

 private:
  template <std::size_t count>
  static CUresult ask(Address address, std::array<CUpointer_attribute, count> questions,
                      std::array<void*, count> answers) {
    return cuPointerGetAttributes(count, questions.data(), answers.data(), address);
  }

  static Failure name_context(Allocation& allocation) {
    unsigned long long id = 0;
    const CUresult result = cuCtxGetId(static_cast<CUcontext>(allocation.context), &id);
    allocation.context_id = id;
    return failure_of(result);
  }

  CUcontext primary_context(int ordinal) {
    const std::scoped_lock lock(mutex_);
    CUcontext& context = primary_contexts_[ordinal];
    CUdevice device = 0;
    if (context == nullptr && cuDeviceGet(&device, ordinal) == CUDA_SUCCESS) cuDevicePrimaryCtxRetain(&context, device);
    return context;
  }

  HostPages& host_pages_ = watch_drivers_mappings();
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
