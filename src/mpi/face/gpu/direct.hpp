#pragma once

#include "mpi/face/gpu/buffers.hpp"

namespace tutti::mpi {

/// Runs the call from GPU to GPU, if it is a collective that can on all its ranks. A rank that cannot need not come
/// here: it says no by running the call in another way. Throws Error.
bool serve_over_ipc(const Buffers& buffers);

/// Whether the host is sure to get the call, and can have it with its device pointers.
bool host_takes_as_it_is(const Buffers& buffers);

}  // namespace tutti::mpi
