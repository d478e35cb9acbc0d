#pragma once

#include "base/error.hpp"
#include "mpi/face/serve.hpp"

namespace tutti::mpi {

/// The frame of a call that deals in requests. `body` gets the runtime and a Fault, and returns the call's result. What
/// it throws goes to the handler of `comm`, or to the world's if the call names none.
template <class Body>
[[gnu::always_inline]] inline int enter(MPI_Comm comm, Body body) {
  Fault fault;
  int code = MPI_SUCCESS;
  bool has_thrown = true;
  // Anything else comes from an error handler of the program's.
  try {
    code = body(*runtime, fault);
    has_thrown = false;
  } catch (const Error& error) {
    code = error_class_of(error);
  } catch (const std::bad_alloc& error) {
    code = error_class_of(error);
  }
  if (has_thrown) [[unlikely]] {
    raise_error(comm == MPI_Comm{} ? MPI_COMM_WORLD : comm, code);
  } else if (fault.code != MPI_SUCCESS) [[unlikely]] {
    report(fault);
  }
  return code;
}

/// Waits for a request that the program never sees, and ends it.
int complete(Requests& requests, Request& request, MPI_Status* status, Fault& fault);

}  // namespace tutti::mpi
