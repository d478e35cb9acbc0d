#pragma once

#include "gpu/counts.hpp"
#include "kernels/buffer.hpp"
#include "kernels/device_memory.hpp"
#include "mpi/binding.hpp"

// What the rest of the face knows of GPUs. A filter in front of the wrappers gives them, and the host, a copy in pinned
// memory for each device buffer. Without a driver there is no filter, and no part of it on a fast path.

namespace tutti::mpi {

struct Devices;

/// Set if the machine has a driver.
inline constinit Devices* devices = nullptr;

/// Null without a driver.
const gpu::Counts* device_counts();

/// The Observer of a run with a driver. It passes calls on through the profiler and the checker, if they are on.
int device_call(const Target& target, const Words& words, const void* site);

// The filter may leave a copy unfilled for a wrapper that can do better. These concern the thread's current call, and
// need a driver.

/// To be called before the host gets the call. Throws Error.
void fill_staging_buffers();

/// Whoever takes it sees to the filling. May be null.
StagingPipeline* take_feed();

/// Null unless the buffer is the copy of a message that may go from GPU to GPU.
DeviceMemory* outgoing_end_of(const Buffer& buffer);
DeviceMemory* incoming_end_of(const Buffer& buffer);

}  // namespace tutti::mpi
