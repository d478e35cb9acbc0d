#pragma once

#include "base/function_ref.hpp"
#include "mpi/face/serve.hpp"

// Nonblocking and persistent collectives. They take the same descriptions as the blocking ones.

namespace tutti::mpi {

using Describer = FunctionRef<void(CallBuilder&)>;

/// Starts the collective, or only prepares it if it is persistent. The result is an error class, or `declined`.
int serve_later(Collective collective, MPI_Comm comm, Describer describer, bool is_persistent, MPI_Request* handle);

template <Collective collective>
auto serve(MPI_Comm comm, MPI_Request* handle) {
  return [=](auto describe) { return serve_later(collective, comm, Describer(describe), false, handle); };
}

template <Collective collective>
auto serve(MPI_Comm comm, MPI_Info /*hints*/, MPI_Request* handle) {
  return [=](auto describe) { return serve_later(collective, comm, Describer(describe), true, handle); };
}

}  // namespace tutti::mpi
