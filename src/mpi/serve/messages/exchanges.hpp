#pragma once

#include "mpi/call/decoded_call.hpp"

namespace tutti::mpi {

/// A collective as one message for each block, on a communicator within the node: any form of a neighbourhood
/// collective, or a nonblocking or persistent one whose sizes no rank knows in full. It needs no team and no copies.
Result serve_exchange(DecodedCall& call);

}  // namespace tutti::mpi
