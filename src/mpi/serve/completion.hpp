#pragma once

#include "mpi/call/decoded_call.hpp"

// The calls on requests, of which any may be Tutti's and any the MPI's. Each declines if Tutti has no part in it.

namespace tutti::mpi {

/// MPI_Wait, MPI_Test, MPI_Request_get_status, and their forms for lists.
Result serve_completion(DecodedCall& call);

/// MPI_Start and MPI_Startall.
Result serve_start(DecodedCall& call);

/// MPI_Cancel, MPI_Request_free and MPIX_Request_is_complete.
Result serve_request(DecodedCall& call);

}  // namespace tutti::mpi
