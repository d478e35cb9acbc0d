#pragma once

#include "mpi/call/decoded_call.hpp"

namespace tutti::mpi {

/// Whether a send, a receive or a probe may involve a request to send, so that the MPI cannot have it as it is. It is
/// also true if the call's `mistake` is one that Tutti must report.
bool may_meet_stand_in(DecodedCall& call);

/// These serve such a call. A send may still be declined, for lack of room.
Result serve_message(DecodedCall& call);
Result serve_probe(DecodedCall& call);

/// A blocking neighbourhood collective. Small blocks and the requests to send of large ones go through the
/// communicator's nonblocking engine, so only neighbours wait for each other.
Result serve_neighbourhood(DecodedCall& call);

}  // namespace tutti::mpi
