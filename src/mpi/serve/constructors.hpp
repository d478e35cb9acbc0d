#pragma once

#include "mpi/call/decoded_call.hpp"

// The MPI makes and frees all communicators. Tutti notes what it needs around those calls.

namespace tutti::mpi {

Result serve_constructor(DecodedCall& call);
Result serve_destructor(DecodedCall& call);

}  // namespace tutti::mpi
