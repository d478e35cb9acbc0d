#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace tutti::mpi {

/// The last thing to do before MPICH disconnects in MPI_Finalize. Over UCX it closes each connection with the peer's
/// help, and then polls no more. So a rank hangs if it has helped a peer from within its last call, and needs that peer
/// afterwards. Here each rank stays out of the MPI until the others have, most likely, left their last barrier too.
template <class Barrier>
void pause_before_disconnecting(Barrier barrier) {
  using namespace std::chrono_literals;
  barrier();
  // A barrier that all enter at once shows how far apart the ranks leave one.
  const auto start = std::chrono::steady_clock::now();
  barrier();
  const std::chrono::nanoseconds spread = std::chrono::steady_clock::now() - start;
  std::this_thread::sleep_for(20ms + std::min<std::chrono::nanoseconds>(8 * spread, 1s));
}

}  // namespace tutti::mpi
