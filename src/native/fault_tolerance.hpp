#pragma once

#include "native/native.hpp"

// The MPIs' extension for programs that outlive the failure of a rank (ULFM).

namespace tutti::mpi {

/// Whether the job was started so that a call returns an error once a peer has died or revoked the communicator. No
/// wait of Tutti's would end then.
bool mpi_tolerates_failures();

/// Whether this rank has revoked a valid communicator. Open MPI allows that in any job, but tells the other ranks only
/// in one that tolerates failures.
[[gnu::always_inline]] inline bool is_revoked(CommHandle comm) {
  if (native.Comm_is_revoked == nullptr) return false;
  int revoked = 0;
  native.Comm_is_revoked(comm, &revoked);
  return revoked != 0;
}

}  // namespace tutti::mpi
