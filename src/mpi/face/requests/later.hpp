#pragma once

#include "mpi/face/serve.hpp"

// Nonblocking and persistent collectives. They take the same descriptions as the blocking ones.

namespace tutti::mpi {

/// A description, without its type.
struct Describer {
  const void* description;
  void (*call)(const void* description, CallBuilder& builder);

  template <class Describe>
  explicit Describer(const Describe& describe)
      : description(&describe),
        call([](const void* erased, CallBuilder& builder) { (*static_cast<const Describe*>(erased))(builder); }) {}
};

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
