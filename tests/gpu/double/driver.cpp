// Stands in for libcuda.so.1, so that the real plug-in runs without a GPU. It is as unkind as a driver may be: device
// memory faults when the CPU touches it, no work runs before somebody waits for it, a kernel's blocks run backwards,
// and its every access is checked.
//
//   DOUBLE_MACHINE    one of gpu_machines
//   DOUBLE_REFUSES    "ipc" to open no handle, "first_ipc" to fail once, "peer_writes" to lose those, "nvml" to know no
//                     links, "image" to load no kernels, "launch" to run no kernel, "queries" to locate no pointer, or
//                     "mps" to have no Multi-Process Service

#include <cuda.h>

#include <atomic>
#include <cstdio>
#include <deque>
#include <functional>
#include <mutex>
#include <utility>

#include "gpu/double/machine.hpp"
#include "gpu/double/memory.hpp"

using namespace tutti::gpu;
using namespace tutti::gpu_test;
using Kind = Memory::Kind;

// NOLINTBEGIN(readability-identifier-naming): CUDA's names

struct CUctx_st {
  int gpu;
  unsigned long long id;
};

struct CUstream_st {
  bool is_blocking = true;  ///< it synchronises with the legacy stream
  bool is_capturing = false;
  std::deque<std::function<void()>> tasks;
  std::uint64_t done_tasks = 0;

  std::uint64_t last_task() const { return done_tasks + tasks.size(); }

  void run_until(std::uint64_t task) {
    for (; done_tasks < task && !tasks.empty(); ++done_tasks, tasks.pop_front()) tasks.front()();
  }

  void follow(CUstream_st& other, std::uint64_t task) {
    if (other.done_tasks < task) tasks.emplace_back([&other, task] { other.run_until(task); });
  }
};

struct CUevent_st {
  CUstream_st* stream = nullptr;
  std::uint64_t last_task = 0;
};

struct CUfunc_st {
  std::string_view name;
};

namespace {

struct State {
  std::recursive_mutex mutex;
  std::deque<CUctx_st> contexts;
  unsigned long long last_context_id = 0;
  CUstream_st legacy;
  std::deque<CUstream_st> streams;  ///< all others
  bool is_capture_spoilt = false;
};

State& state = *new State;
std::atomic<bool> is_started = false;
thread_local std::array<CUcontext, 8> context_stack;
thread_local int context_depth = 0;
thread_local CUstream_st* per_thread_stream = nullptr;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
CUfunc_st kernels[] = {{"tutti_move"}, {"tutti_fold"}};

CUcontext current() { return context_stack[context_depth]; }

/// The frame of a call that needs a context.
template <class Body>
CUresult call(Body body) {
  if (current() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  const std::scoped_lock lock(state.mutex);
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return CUDA_SUCCESS;
  } else {
    return body() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  }
}

bool is_any_capturing(bool only_blocking) {
  return std::ranges::any_of(state.streams, [&](const CUstream_st& stream) {
    return stream.is_capturing && (stream.is_blocking || !only_blocking);
  });
}

/// The frame of a call that no thread may make while one captures a graph, unless it has relaxed that.
template <class Body>
CUresult unsafe_call(Body body) {
  const std::scoped_lock lock(state.mutex);
  if (capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED || !is_any_capturing(false)) return call(body);
  state.is_capture_spoilt = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUstream_st& stream_of(CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return state.legacy;
  if (stream != CU_STREAM_PER_THREAD) return *stream;
  if (per_thread_stream == nullptr) per_thread_stream = &state.streams.emplace_back();
  return *per_thread_stream;
}

void enqueue(CUstream handle, std::function<void()> task) {
  CUstream_st& stream = stream_of(handle);
  if (&stream == &state.legacy) {
    state.is_capture_spoilt |= is_any_capturing(true);
    for (CUstream_st& other : state.streams) {
      if (other.is_blocking) stream.follow(other, other.last_task());
    }
  } else if (stream.is_blocking) {
    stream.follow(state.legacy, state.legacy.last_task());
  }
  stream.tasks.push_back(std::move(task));
}

void run_all() {
  state.legacy.run_until(UINT64_MAX);
  for (CUstream_st& stream : state.streams) stream.run_until(UINT64_MAX);
}

/// Like the real one, it returns once it has a copy of the source, unless the allocation says otherwise.
CUresult copy_to_device(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  return call([&] {
    const auto* first = static_cast<const std::byte*>(from);
    enqueue(stream, [=, kept = std::vector(first, first + bytes)] {
      std::memcpy(memory().reach(to, bytes), kept.data(), bytes);
    });
    if (memory().region_of(to)->copies_synchronize) stream_of(stream).run_until(UINT64_MAX);
  });
}

std::byte* either(Address address, std::size_t bytes) {
  return memory().region_of(address) != nullptr ? memory().reach(address, bytes)
                                                : reinterpret_cast<std::byte*>(address);
}

CUresult allocate(Kind kind, CUdeviceptr* address, std::size_t bytes) {
  return unsafe_call([&] { return bytes > 0 && (*address = memory().allocate(kind, bytes, current()->gpu)) != 0; });
}

CUresult release(Address address) {
  return unsafe_call([&] {
    run_all();
    return memory().release(address);
  });
}

template <class Run>
void for_each_worker(unsigned blocks, Run run) {
  for (unsigned block = blocks; block-- > 0;) {
    for (unsigned thread = 0; thread < Worker::per_block; ++thread) run(Worker{thread, block, blocks});
  }
}

void answer(CUpointer_attribute question, const Memory::Region& region, void* to) {
  const auto give = [&](auto value) { *static_cast<decltype(value)*>(to) = value; };
  switch (question) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return give(region.kind == Kind::pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return give(region.kind == Kind::pooled ? nullptr : &state.contexts[region.origin.gpu]);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return give(region.origin.gpu);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return give(region.address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return give(region.origin.bytes);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
      return give(region.copies_synchronize);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return give(region.kind == Kind::managed);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return give(region.kind == Kind::device);
    default:
      die("it does not know this attribute", question);
  }
}

}  // namespace

extern "C" {

CUresult cuGetErrorString(CUresult, const char** text) {
  *text = "the double refuses";
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned) {
  const std::scoped_lock lock(state.mutex);
  while (std::ssize(state.contexts) < this_machine().gpus)
    state.contexts.push_back({static_cast<int>(state.contexts.size()), ++state.last_context_id});
  is_started = true;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = this_machine().gpus;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char* text, int length, CUdevice device) {
  std::snprintf(text, length, bus_id_format, device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  constexpr int mps_enabled = 133;
  *value = static_cast<int>(!refuses("mps"));
  return attribute == mps_enabled ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = &state.contexts.at(device);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return call([&] {
    run_all();
    memory().release_all();
    state.contexts[device].id = ++state.last_context_id;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current();
  return is_started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  context_stack[context_depth] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  context_stack.at(++context_depth) = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = context_stack.at(context_depth--);
  return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  *id = context->id;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return call([&] { *device = current()->gpu; });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* questions, void** answers, CUdeviceptr address) {
  if (!is_started) return CUDA_ERROR_NOT_INITIALIZED;
  if (refuses("queries")) return CUDA_ERROR_UNKNOWN;
  const std::scoped_lock lock(state.mutex);
  const Memory::Region* region = memory().region_of(address);
  for (unsigned i = 0; region != nullptr && i < count; ++i) answer(questions[i], *region, answers[i]);
  return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return call([&] {
    const Memory::Region* region = memory().region_of(address);
    if (attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS || region == nullptr || region->kind == Kind::pooled)
      return false;
    region->copies_synchronize = *static_cast<const unsigned*>(value) != 0;
    return true;
  });
}

/// Only the first version, which takes a device's number.
#undef cuMemPrefetchAsync
CUresult cuMemPrefetchAsync(CUdeviceptr address, std::size_t, CUdevice device, CUstream) {
  return call([&] { memory().region_of(address)->prefetched_to = device; });
}

CUresult cuMemRangeGetAttribute(void* value, std::size_t, CUmem_range_attribute attribute, CUdeviceptr address,
                                std::size_t) {
  const std::scoped_lock lock(state.mutex);
  *static_cast<CUdevice*>(value) = attribute == CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION
                                       ? memory().region_of(address)->prefetched_to.value_or(CU_DEVICE_INVALID)
                                       : CU_DEVICE_INVALID;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) { return allocate(Kind::device, address, bytes); }

CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream) {
  return allocate(Kind::pooled, address, bytes);
}

CUresult cuMemAllocManaged(CUdeviceptr* address, std::size_t bytes, unsigned) {
  return allocate(Kind::managed, address, bytes);
}

CUresult cuMemHostAlloc(void** address, std::size_t bytes, unsigned) {
  return allocate(Kind::pinned, reinterpret_cast<CUdeviceptr*>(address), bytes);
}

CUresult cuMemFree(CUdeviceptr address) { return release(address); }
CUresult cuMemFreeHost(void* address) { return release(reinterpret_cast<Address>(address)); }
CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  return unsafe_call([&] { return memory().release(address); });
}

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return call([&] {
    const Memory::Region* region = memory().region_of(address);
    if (region == nullptr || region->kind != Kind::device || region->address != address) return false;
    std::memcpy(handle, &region->origin, sizeof region->origin);
    return true;
  });
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned) {
  return call([&] {
    Memory::Origin origin;
    std::memcpy(static_cast<void*>(&origin), &handle, sizeof origin);
    const bool is_linked =
        origin.gpu == current()->gpu || this_machine().link(current()->gpu, origin.gpu) != Link::none;
    static bool is_first = true;
    if (refuses("ipc") || (refuses("first_ipc") && std::exchange(is_first, false))) return false;
    return is_linked && (*address = memory().import(origin)) != 0;
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return call([&] { *stream = &state.streams.emplace_back(CUstream_st{flags != CU_STREAM_NON_BLOCKING}); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return call([&] { stream_of(stream).run_until(UINT64_MAX); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  return call([&] { stream_of(stream).follow(*event->stream, event->last_task); });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return call([&] { enqueue(stream, [=] { function(data); }); });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

/// Always in the global mode.
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  return call([&] { stream_of(stream).is_capturing = true; });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph*) {
  return call([&] {
    stream_of(stream).is_capturing = false;
    return !std::exchange(state.is_capture_spoilt, false);
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  const std::scoped_lock lock(state.mutex);
  if (&stream_of(stream) == &state.legacy && is_any_capturing(true)) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  *status = stream_of(stream).is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return call([&] { *event = new CUevent_st; });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return call([&] {
    enqueue(stream, [] {});
    *event = {&stream_of(stream), stream_of(stream).last_task()};
  });
}

/// Each look lets one more task run.
CUresult cuEventQuery(CUevent event) {
  bool has_passed = false;
  const CUresult result = unsafe_call([&] {
    has_passed = event->stream->done_tasks >= event->last_task;
    if (!has_passed) event->stream->run_until(event->stream->done_tasks + 1);
  });
  return result != CUDA_SUCCESS || has_passed ? result : CUDA_ERROR_NOT_READY;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return call([&] { enqueue(stream, [=] { std::memcpy(either(to, bytes), either(from, bytes), bytes); }); });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, std::size_t bytes) {
  return copy_to_device(to, from, bytes, CU_STREAM_LEGACY);
}

/// What a program with per-thread default streams calls.
CUresult cuMemcpyHtoD_v2_ptds(CUdeviceptr to, const void* from, std::size_t bytes) {
  return copy_to_device(to, from, bytes, CU_STREAM_PER_THREAD);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  constexpr std::uint32_t fatbin_magic = 0xba55ed50;
  *module = nullptr;
  return call([&] { return *static_cast<const std::uint32_t*>(image) == fatbin_magic && !refuses("image"); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  return call([&] { return (*function = std::ranges::find(kernels, name, &CUfunc_st::name)) != std::end(kernels); });
}

CUresult cuLaunchKernel(CUfunction function, unsigned columns, unsigned rows, unsigned, unsigned threads, unsigned,
                        unsigned, unsigned, CUstream stream, void** arguments, void**) {
  return call([&] {
    if (columns == 0 || rows == 0 || rows > UINT16_MAX || threads != Worker::per_block || refuses("launch"))
      return false;
    // A few blocks do the work of all, as they have to on a long message.
    const unsigned blocks = std::min(rows, 3U);
    if (function->name == "tutti_fold") {
      enqueue(stream, [=, reduce = *static_cast<Reduce*>(arguments[0])] {
        for_each_worker(blocks, [&](Worker worker) { run_reduce<CheckedMemory>(reduce, worker); });
      });
      return true;
    }
    const Move* first = static_cast<Moves*>(arguments[0])->list;
    enqueue(stream, [=, moves = std::vector(first, first + columns)] {
      for (std::size_t index = moves.size(); index-- > 0;)
        for_each_worker(blocks, [&](Worker worker) { run_move<CheckedMemory>(moves[index], worker); });
    });
    return true;
  });
}
}

// NOLINTEND(readability-identifier-naming)
