#pragma once

#include "gpu/staging/device_buffers.hpp"
#include "mpi/serve/decision.hpp"

// Blocking collectives whose ranks all have their buffers on GPUs. A rank that has not need not come here: it votes no
// by running the call on the team. All of it throws Error.

namespace tutti::mpi {

/// Which ranks have their buffers on GPUs.
enum class OnGpus : std::uint8_t {
  some,
  all,
  only_for_mpi,  ///< all, but a GPU lacks Tutti's kernels, or there is only one rank
};

/// Votes on a narrow team. After `some`, the call has to run on the team.
OnGpus vote_on_gpus(DecodedCall& call, const DeviceBuffers& buffers);

/// Runs the call from GPU to GPU, if all the team's ranks can.
bool serve_over_ipc(DecodedCall& call, const DeviceBuffers& buffers, const Plan::Choice& choice);

/// Runs a call across nodes with each node's GPUs working together, or declines it.
Result serve_in_slices(DecodedCall& call, const DeviceBuffers& buffers, const Decision& decision);

}  // namespace tutti::mpi
