#pragma once

#include "mpi/call/decoded_call.hpp"

namespace tutti::mpi {

/// Whether a send, a receive or a probe may involve a stand-in, so that the MPI cannot have it as it is. It is
/// also true if the call's `mistake` is one that Tutti must report.
bool may_meet_stand_in(DecodedCall& call);

/// These serve such a call. A send may still be declined, for lack of room.
Result serve_message(DecodedCall& call);
Result serve_probe(DecodedCall& call);

}  // namespace tutti::mpi
