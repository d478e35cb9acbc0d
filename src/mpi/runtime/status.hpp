#pragma once

#include "base/long_wait.hpp"
#include "mpi/runtime/runtime.hpp"

namespace tutti::mpi {

/// The name of the call that this thread has on the general path, or null.
inline constinit thread_local const char* general_call = nullptr;

/// Lets `tutti status` find this rank, if the system has the memory and a descriptor for that.
void start_showing_status(int rank, int size);

/// Enters the peer of a send or a receive within the node. `sender` is a receive's, as a rank on the node, if the
/// caller knows it.
void explain_operation(LongWait& wait, const progress::Operation& operation, int sender = -1);

}  // namespace tutti::mpi
