#pragma once

#include <mutex>

#include "gpu/gpus.hpp"
#include "mpi/call/decoded_call.hpp"

// The binding's GPU code. It gives the engine, and an MPI that cannot take a buffer in GPU memory, a copy in pinned
// host memory. Until a process has passed such a buffer, its calls keep their fast paths.

namespace tutti::mpi {

struct Devices {
  std::unique_ptr<gpu::Gpus> gpus;
  void (*reroute)();  ///< called when `is_in_use` has been set
  std::atomic<bool> is_in_use = false;
  std::once_flag first_use;
};

/// Both are set if the machine has a driver.
inline constinit Devices* devices = nullptr;
inline constinit const gpu::HostPages* host_pages = nullptr;

/// Null without a driver.
std::unique_ptr<gpu::Gpus> load_gpu_plug_in();
void start_devices(std::unique_ptr<gpu::Gpus> gpus, void (*reroute)());

/// Whether this rank wants a call to go from GPU to GPU, given its blocks and its longer buffer. Ranks and runs may
/// differ, so no order of a sum may depend on it.
bool prefers_ipc(const gpu::Gpu& gpu, std::size_t block_bytes, std::size_t buffer_bytes);

/// Whether calls of this function may have a buffer to stage, or may tell the program that a staged call has ended.
bool may_concern_gpus(Function function);

/// Whether it takes the general path to tell that a decoded call's buffers are in host memory. It needs a driver.
[[gnu::always_inline]] inline bool may_be_on_gpu(const DecodedCall& call) {
  const Collective collective = call.signature.collective;
  if (call.signature.kind == Kind::collective && !has_equal_blocks(collective))
    return collective != Collective::barrier;
  const auto is_on_host = [](const Buffer& buffer) __attribute__((always_inline)) {
    return host_pages->has(buffer.data) || buffer.bytes == 0;
  };
  const Buffer& input = call.data.send.first;
  const Buffer& output = call.data.receive.first;
  return (gpu::address_of(input.layout) | gpu::address_of(output.layout)) != 0 || !host_pages->is_valid() ||
         !is_on_host(input) || !is_on_host(output);
}

/// `serve_or_pass_on` for a call whose buffers may be in GPU memory.
Result stage_call(DecodedCall& call);

}  // namespace tutti::mpi
