#pragma once

#include "mpi/serve/decision.hpp"

namespace tutti::mpi {

/// Whether the user has fixed the call's path or its bits.
bool is_forced(const DecodedCall& call);

/// The two ways to run a blocking collective.
struct Sides {
  FunctionRef<Result()> on_tutti;
  FunctionRef<Result(Refusal)> on_mpi;
};

/// Runs a call that Tutti has decided to take on the side whose turn it is, and times it if it is a trial.
Result serve_in_race(DecodedCall& call, const Decision& decision, Sides sides);

/// The same for a team's call whose ranks all have buffers on GPUs, which the MPI takes. It is the MPI's until Tutti
/// has won among such calls.
Result serve_in_device_race(DecodedCall& call, Sides sides);

/// To be called before the communicator is freed. An MPI may crash, hang or put off the program's callbacks if a
/// trial that this rank has started alone is pending then.
void await_trial_exchanges(CommHandle comm);

}  // namespace tutti::mpi
