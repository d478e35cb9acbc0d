#include "gpu/program_memory.hpp"

#include <cstdlib>
#include <cstring>

namespace tutti::gpu_test {
namespace {

int device_for(int turn) {
  int count = 0;
  int device = 0;
  cuda("cuInit", 0);
  cuda("cuDeviceGetCount", &count);
  cuda("cuDeviceGet", &device, turn % count);
  return device;
}

constexpr void* legacy_stream = nullptr;
void* independent_stream = nullptr;

}  // namespace

void use_gpu(int turn) {
  void* context = nullptr;
  cuda("cuDevicePrimaryCtxRetain", &context, device_for(turn));
  cuda("cuCtxSetCurrent", context);
  if (independent_stream == nullptr) cuda("cuStreamCreate", &independent_stream, 1);
}

void reset_gpu(int turn) {
  cuda("cuDevicePrimaryCtxReset_v2", device_for(turn));
  independent_stream = nullptr;
  use_gpu(turn);
}

ProgramMemory::ProgramMemory(Where where, std::size_t bytes) : where_(where) {
  if (where == Where::host) data_ = static_cast<unsigned char*>(std::malloc(bytes));
  if (where == Where::device) cuda("cuMemAlloc_v2", &data_, bytes);
  if (where == Where::pooled) cuda("cuMemAllocAsync", &data_, bytes, legacy_stream);
  if (where == Where::managed || where == Where::managed_on_cpu) cuda("cuMemAllocManaged", &data_, bytes, 1);
  if (where == Where::managed) {
    int device = 0;
    cuda("cuCtxGetDevice", &device);
    cuda("cuMemPrefetchAsync", data_, bytes, device, independent_stream);
    cuda("cuStreamSynchronize", independent_stream);
  }
  if (where == Where::pinned) cuda("cuMemHostAlloc", &data_, bytes, 0);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the test should end then
ProgramMemory::~ProgramMemory() {
  if (where_ == Where::pooled) cuda("cuStreamSynchronize", legacy_stream);
  where_ == Where::host ? std::free(data_) : cuda(where_ == Where::pinned ? "cuMemFreeHost" : "cuMemFree_v2", data_);
}

void ProgramMemory::write(std::size_t offset, const void* from, std::size_t bytes) const {
  if (bytes == 0) return;
  if (where_ != Where::device && where_ != Where::pooled) return void(std::memcpy(data_ + offset, from, bytes));
  cuda("cuMemcpyHtoD_v2", data_ + offset, from, bytes);
}

void ProgramMemory::read(std::size_t offset, void* to, std::size_t bytes) const {
  if (bytes == 0) return;
  if (where_ == Where::host || where_ == Where::pinned) return void(std::memcpy(to, data_ + offset, bytes));
  cuda("cuStreamSynchronize", legacy_stream);
  cuda("cuMemcpyAsync", to, data_ + offset, bytes, independent_stream);
  cuda("cuStreamSynchronize", independent_stream);
}

}  // namespace tutti::gpu_test
