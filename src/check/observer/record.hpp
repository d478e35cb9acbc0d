#pragma once

#include "check/wait.hpp"
#include "mpi/call/decoded_call.hpp"

namespace tutti::mpi {

/// Enters the root, the operator and the amounts of a valid collective on an intracommunicator. If its blocks differ in
/// size, those go into `exchanges`.
void record_arguments(DecodedCall& call, check::Record& record, std::vector<check::Exchange>& exchanges);

inline check::Need need_of(const check::Record& call) {
  return {.kind = check::Need::Kind::collective, .comm = call.comm, .number = call.number, .site = call.site};
}

}  // namespace tutti::mpi
