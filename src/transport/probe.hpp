#pragma once

#include "transport/executor.hpp"

namespace tutti {

/// Times the link between this rank and a peer, which calls this too, one direction after the other. Returns the costs
/// from the peer to this rank. It takes about 20 ms, or on a slow link the time of 512 KiB.
Link probe_link(Executor& executor, int rank, int peer);

}  // namespace tutti
