#pragma once

#include "mpi/call/decoded_call.hpp"

namespace tutti::mpi {

/// Runs a call that attaches, detaches or flushes a buffer for buffered sends. Tutti's copies are not in that buffer,
/// but the program counts on these calls to bound what it has on its way, and so they wait for those too.
Result serve_buffer(DecodedCall& call);

}  // namespace tutti::mpi
