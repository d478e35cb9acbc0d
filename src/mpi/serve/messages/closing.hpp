#pragma once

#include "mpi/serve/messages/route.hpp"

// MPI_ANY_SOURCE on a communicator that spans nodes.
//
// Two matchers cannot share one receive, and the progress thread may not call the MPI. So a rank's first such receive
// or probe **closes** its inbox for the communicator. The node's other ranks send to it through the MPI from then on,
// and its posted receives move there. Messages that came earlier stay in Tutti's unexpected queue, where each later
// receive looks first.
namespace tutti::mpi {

/// Does nothing if it is closed already. The other ranks' progress threads answer, so they need not call MPI.
void close_inbox(CommHandle handle, const MessageComm& comm);

/// A persistent send or receive on a communicator that spans nodes. Each start takes `own` or, if the inbox has been
/// closed, the MPI's request for the same call.
progress::Owned<> with_fallback(DecodedCall& call, const MessageRoute& route, progress::Owned<> own);

}  // namespace tutti::mpi
