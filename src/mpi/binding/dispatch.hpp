#pragma once

#include "mpi/call/decoded_call.hpp"

namespace tutti::mpi {

/// Where an entry point was called from.
struct Caller {
  const void* return_address;
  const void* frame;  ///< the entry point's canonical frame address
};

/// The general path of a call: through the profiler, the checker and the GPU code, as far as those are on, to Tutti's
/// engine or the MPI. Returns the call's MPI code.
int dispatch(std::size_t symbol, const Words& words, Caller caller);

/// Calls the error handler if the result is an error of Tutti's own, and returns the MPI code.
int report(Result result, CommHandle comm, Function function);

}  // namespace tutti::mpi
