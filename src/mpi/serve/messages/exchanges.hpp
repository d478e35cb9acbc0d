#pragma once

#include "mpi/call/decoded_call.hpp"

namespace tutti::mpi {

/// A collective as one message for each block, on a communicator within the node: any form of a neighbourhood
/// collective, or a nonblocking or persistent one whose sizes no rank knows in full. It needs no team and no copies.
Result serve_exchange(DecodedCall& call);

/// Runs a blocking Alltoallv, Alltoallw or Scatterv of a wide team. The short blocks go through the team in one step,
/// and the others as messages. Throws Mismatch.
Result serve_with_messages(DecodedCall& call, const Plan::Choice& choice);

}  // namespace tutti::mpi
