#pragma once

#include "mpi/call/decoded_call.hpp"

// The MPI makes and frees all communicators. Tutti notes what it needs around those calls.

namespace tutti::mpi {

Result serve_constructor(DecodedCall& call);
Result serve_destructor(DecodedCall& call);

/// Whether a call of the kinds `file` and `other` changes which communicators Tutti has the messages of.
constexpr bool concerns_message_comms(Function function) {
  return function == Function::File_open || function == Function::Comm_revoke ||
         signature_of(function).comm_pointer >= 0;
}

/// It declines all others.
Result serve_other(DecodedCall& call);

}  // namespace tutti::mpi
