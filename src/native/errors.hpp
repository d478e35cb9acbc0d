#pragma once

#include <exception>

#include "native/native.hpp"

// How an error that Tutti has found reaches the program.

namespace tutti::mpi {

/// Prints the cause of a failure inside Tutti, and returns its kind.
Result result_of(const std::exception& exception);

/// Calls the communicator's error handler, which may throw. The MPI's fatal handlers would blame
/// MPI_Comm_call_errhandler, so in their place Tutti names the program's `function` and aborts the job itself.
void raise_error(CommHandle comm, int code, const char* function);

/// MPI_Abort, once the launcher has taken what this rank has printed.
[[noreturn]] void abort_job(CommHandle comm, int status);

}  // namespace tutti::mpi
