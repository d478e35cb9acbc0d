#pragma once

#include "mpi/serve/decision.hpp"

namespace tutti::mpi {

/// Runs a call on Tutti's engine, or else on the MPI. Throws Error, and what an error handler of the program's throws.
Result serve_or_pass_on(DecodedCall& call);

/// The operation that a nonblocking or persistent call has made, whether Tutti or the MPI runs it.
progress::Owned<> take_operation(DecodedCall& call);

/// Runs a blocking collective on Tutti, whatever its race says. With `gpus` it is as `HierarchicalTeam::run`.
Result run_blocking(DecodedCall& call, const Decision& decision, NodeGpus* gpus = nullptr);

/// Runs a blocking collective on its communicator's team. Throws Mismatch.
[[gnu::always_inline]] inline Result run_on_team(const DecodedCall& call, const Plan::Choice& choice) {
  return call.communicator->team->run(choice, {call.signature.collective, call.block_bytes, call.data});
}

/// The last step of each blocking collective that Tutti has served.
[[gnu::always_inline]] inline void end_blocking(Collective collective) {
  if (runtime->progress.has_orphans()) [[unlikely]]
    runtime->progress.test_orphans();
  // Programs expect a probe or a test after a barrier to see what the MPI has had from a peer before it.
  if (collective == Collective::barrier && runtime->private_comm->barriers_poll()) runtime->private_comm->poll();
}

}  // namespace tutti::mpi
