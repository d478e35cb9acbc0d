#pragma once

#include "mpi/binding.hpp"
#include "mpi/face/host.hpp"

// How an error that Tutti has found reaches the program. The MPI's fatal handlers would blame MPI_Comm_call_errhandler
// for it, so in their place Tutti names the program's call and aborts the job itself.

namespace tutti::mpi {

/// Calls the communicator's error handler, which may throw, or aborts.
void raise_error(MPI_Comm comm, int code, Function function);

/// The same within a call whose wrapper alone knows its name. A fatal error is left to `end_call`.
void raise_error(MPI_Comm comm, int code);

void abort_if_fatal(Function function);

/// MPI_Abort, once the launcher has taken what this rank has printed.
void abort_job(MPI_Comm comm, int status);

/// The last step of a call that Tutti has served. Returns `code`.
[[gnu::always_inline]] inline int end_call(Function function, int code) {
  if (code != MPI_SUCCESS) [[unlikely]]
    abort_if_fatal(function);
  return code;
}

}  // namespace tutti::mpi
