#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstddef>
#include <numeric>
#include <thread>
#include <vector>

// What Tutti does last before MPICH disconnects in MPI_Finalize. Over UCX and TCP, a rank waits there for an answer
// from each peer that it has ever sent to, and then polls no more. So a rank hangs if such a peer has nothing to wait
// for in turn, or has had its answer from within the rank's last call.

namespace tutti::mpi {

/// Has each rank send to every peer that may have sent to it. `alltoallv(from, to, counts, offsets)` moves bytes on the
/// world, with the same counts and offsets on both sides.
template <class Alltoallv>
void use_connections_both_ways(int rank, int size, Alltoallv alltoallv) {
  // A larger job keeps to the distances of the MPI's barriers and trees, and so opens few new connections.
  constexpr int most_ranks_for_all_pairs = 64;
  std::vector<int> counts(size);
  for (unsigned distance = 1; distance < counts.size(); ++distance) {
    counts[(rank + distance) % size] =
        size <= most_ranks_for_all_pairs || std::has_single_bit(distance) || std::has_single_bit(size - distance);
  }
  std::vector<int> offsets(size);
  std::iota(offsets.begin(), offsets.end(), 0);
  const std::vector<std::byte> from(size);
  std::vector<std::byte> to(size);
  alltoallv(from.data(), to.data(), counts.data(), offsets.data());
}

/// Keeps each rank out of the MPI until the others have, most likely, left their last barrier too.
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
