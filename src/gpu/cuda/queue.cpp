#include "gpu/cuda/queue.hpp"

#include <bit>

asm(".pushsection .rodata\n"
    ".balign 16\n"
    "tutti_kernel_image: .incbin \"" TUTTI_KERNEL_IMAGE
    "\"\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char tutti_kernel_image[];

namespace tutti::gpu {

Failure failure_of(CUresult result) {
  if (result == CUDA_SUCCESS) return nullptr;
  const char* text = nullptr;
  return cuGetErrorString(result, &text) == CUDA_SUCCESS ? text : "unknown error";
}

template <class Call>
CUresult CudaQueue::within(Call call) const {
  if (const CUresult pushed = cuCtxPushCurrent(context_); pushed != CUDA_SUCCESS) return pushed;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  cuThreadExchangeStreamCaptureMode(&mode);
  const CUresult result = call();
  cuThreadExchangeStreamCaptureMode(&mode);
  CUcontext popped = nullptr;
  cuCtxPopCurrent(&popped);
  return result;
}

Failure CudaQueue::prepare() {
  return failure_of(within([&] {
    CUdevice device = 0;
    CUmodule module = nullptr;
    CUresult result = CUDA_SUCCESS;
    const auto then = [&](auto* function, auto... arguments) {
      if (result == CUDA_SUCCESS) result = function(arguments...);
    };
    then(cuCtxGetDevice, &device);
    then(cuDeviceGetPCIBusId, bus_id_.data(), static_cast<int>(bus_id_.size()), device);
    then(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
    then(cuEventCreate, &programs_copies_, CU_EVENT_DISABLE_TIMING);
    if (result != CUDA_SUCCESS) return result;
    // CU_DEVICE_ATTRIBUTE_MPS_ENABLED, which toolkits and drivers before 12.3 lack.
    constexpr auto mps_enabled = static_cast<CUdevice_attribute>(133);
    int has_mps = 0;
    is_time_sliced_ = cuDeviceGetAttribute(&has_mps, mps_enabled, device) != CUDA_SUCCESS || has_mps == 0;
    then(cuModuleLoadData, &module, tutti_kernel_image);
    then(cuModuleGetFunction, &move_, module, "tutti_move");
    then(cuModuleGetFunction, &reduce_, module, "tutti_fold");
    if (result != CUDA_SUCCESS)
      kernels_failure_ = std::string("cannot load the kernels: ") + failure_of(result) +
                         "; build Tutti with a toolkit that the driver supports, and with this GPU in "
                         "TUTTI_CUDA_ARCHITECTURES";
    return CUDA_SUCCESS;
  }));
}

Failure CudaQueue::follow_programs_copies(Address address) {
  const std::scoped_lock lock(mutex_);
  return failure_of(within([&] {
    const auto is_usable = [](CUstream stream) {
      CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
      return cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_NONE;
    };
    const unsigned yes = 1;
    const bool is_last = cuPointerSetAttribute(&yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address) == CUDA_SUCCESS;
    // The legacy stream follows every thread's default stream, but is a barrier among all blocking streams. This
    // thread's follows only the legacy one.
    CUstream stream = is_last && is_usable(CU_STREAM_LEGACY) ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD;
    if (!is_usable(stream)) return CUDA_SUCCESS;
    const CUresult recorded = cuEventRecord(programs_copies_, stream);
    return recorded != CUDA_SUCCESS ? recorded : cuStreamWaitEvent(stream_, programs_copies_, 0);
  }));
}

Address CudaQueue::allocate(Space space, std::size_t bytes) {
  CUdeviceptr on_device = 0;
  void* on_host = nullptr;
  const CUresult result = within([&] {
    if (space == Space::device) return cuMemAlloc(&on_device, bytes);
    return cuMemHostAlloc(&on_host, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  });
  if (result != CUDA_SUCCESS) return 0;
  return space == Space::device ? on_device : reinterpret_cast<Address>(on_host);
}

void CudaQueue::release(Space space, Address block) {
  within([&] { return space == Space::device ? cuMemFree(block) : cuMemFreeHost(reinterpret_cast<void*>(block)); });
}

Failure CudaQueue::copy(Address to, Address from, std::size_t bytes) {
  return failure_of(within([&] { return cuMemcpyAsync(to, from, bytes, stream_); }));
}

Failure CudaQueue::launch(CUfunction kernel, const void* arguments, unsigned columns, unsigned rows) {
  if (const Failure failure = failure_of_kernels()) return failure;
  void* list[] = {const_cast<void*>(arguments)};
  return failure_of(within(
      [&] { return cuLaunchKernel(kernel, columns, rows, 1, Worker::per_block, 1, 1, 0, stream_, list, nullptr); }));
}

Failure CudaQueue::run(const Moves& moves, unsigned count, unsigned blocks_per_move) {
  return launch(move_, &moves, count, blocks_per_move);
}

Failure CudaQueue::run(const Reduce& reduce, unsigned blocks) { return launch(reduce_, &reduce, 1, blocks); }

Failure CudaQueue::mark(void*& event) {
  const std::scoped_lock lock(mutex_);
  return failure_of(within([&] {
    CUevent own = nullptr;
    if (!idle_events_.empty()) {
      own = idle_events_.back();
      idle_events_.pop_back();
    } else if (const CUresult made = cuEventCreate(&own, CU_EVENT_DISABLE_TIMING); made != CUDA_SUCCESS) {
      return made;
    }
    event = own;
    return cuEventRecord(own, stream_);
  }));
}

Failure CudaQueue::test(void* event, bool& has_passed) {
  const CUresult result = within([&] { return cuEventQuery(static_cast<CUevent>(event)); });
  has_passed = result != CUDA_ERROR_NOT_READY;
  if (!has_passed) return nullptr;
  const std::scoped_lock lock(mutex_);
  idle_events_.push_back(static_cast<CUevent>(event));
  return failure_of(result);
}

bool CudaQueue::share(Address base, Handle& handle) {
  CUipcMemHandle made{};
  if (within([&] { return cuIpcGetMemHandle(&made, base); }) != CUDA_SUCCESS) return false;
  handle = std::bit_cast<Handle>(made);
  return true;
}

Failure CudaQueue::open(const Handle& handle, Address& base) {
  CUdeviceptr opened = 0;
  const CUresult result = within([&] {
    return cuIpcOpenMemHandle(&opened, std::bit_cast<CUipcMemHandle>(handle), CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
  });
  base = opened;
  return failure_of(result);
}

void CudaQueue::close(Address base) {
  within([&] { return cuIpcCloseMemHandle(base); });
}

}  // namespace tutti::gpu
