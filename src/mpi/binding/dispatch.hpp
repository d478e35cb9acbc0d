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

/// Gives the program a request for the operation that its call has made.
[[gnu::always_inline]] inline void return_request(DecodedCall& call) {
  call.operation->is_persistent = call.signature.mode == Mode::persistent;
  for (;; runtime->requests.make_spare()) {
    const progress::Progress::Lock lock(runtime->progress);
    if (!runtime->requests.has_spare()) [[unlikely]]
      continue;
    runtime->progress.assign(*call.operation, call.comm.word);
    return call.request().set(0, runtime->requests.add(std::move(call.operation)));
  }
}

/// Calls the error handler if the result is an error of Tutti's own, and returns the MPI code.
int report(Result result, CommHandle comm, Function function);

}  // namespace tutti::mpi
