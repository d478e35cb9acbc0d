#pragma once

#include "mpi/face/gpu/staging.hpp"

namespace tutti::mpi {

/// Gives the program a request of Tutti's in place of the one that a staged call has made. Throws Error.
void escort_request(const Buffers& buffers, std::unique_ptr<Staging> staging);

}  // namespace tutti::mpi
