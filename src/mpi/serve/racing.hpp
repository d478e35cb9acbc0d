#pragma once

#include "mpi/serve/decision.hpp"

namespace tutti::mpi {

/// Runs a blocking collective that has a race on Tutti or on the MPI, and times it if it is a trial.
Result serve_in_race(DecodedCall& call, const Decision& decision, FunctionRef<Result()> on_tutti,
                     FunctionRef<Result(Refusal)> on_mpi);

/// To be called before the communicator is freed. An MPI may crash, hang or put off the program's callbacks if a
/// trial that this rank has started alone is pending then.
void await_trial_exchanges(CommHandle comm);

}  // namespace tutti::mpi
