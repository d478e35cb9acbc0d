#pragma once

#include "gpu/gpus.hpp"
#include "mpi/call/decoded_call.hpp"

// The binding's GPU code. It gives the engine, and the MPI, a copy in pinned host memory for each buffer in GPU memory.
// Without a driver no part of it lies on a fast path.

namespace tutti::mpi {

struct Devices {
  std::unique_ptr<gpu::Gpus> gpus;
  bool is_mpi_aware;  ///< the MPI takes pointers to GPU memory
};

/// Set if the machine has a driver.
inline constinit Devices* devices = nullptr;

/// Null without a driver.
std::unique_ptr<gpu::Gpus> load_gpu_plug_in();
void start_devices(std::unique_ptr<gpu::Gpus> gpus);

/// Whether calls of this function may have a buffer to stage, or may tell the program that a staged call has ended.
bool may_concern_gpus(Function function);

/// `serve_or_pass_on` for a call whose buffers may be in GPU memory.
Result stage_call(DecodedCall& call);

}  // namespace tutti::mpi
