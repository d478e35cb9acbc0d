#pragma once

#include "gpu/staging/device_buffers.hpp"

namespace tutti::mpi {

/// Runs a blocking collective on a team from GPU to GPU, if all its ranks can. A rank that cannot need not come here:
/// it votes no by running the call with `choice`. Throws Error.
bool serve_over_ipc(DecodedCall& call, const DeviceBuffers& buffers, const Plan::Choice& choice);

}  // namespace tutti::mpi
