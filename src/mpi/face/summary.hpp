#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "base/collective.hpp"
#include "mpi/face/refusal.hpp"

namespace tutti::mpi {

/// The calls that went to the host, by collective and reason.
using RefusalCounts = std::array<std::array<std::atomic<std::uint64_t>, refusal_texts.size()>, collective_count>;

/// Which path one rank's calls took.
class Summary {
 public:
  /// That of a rank on which Tutti did not run.
  Summary();
  Summary(std::vector<std::uint64_t> served, const RefusalCounts& refusals);

  /// Rank 0 prints the sums over all ranks. Collective over MPI_COMM_WORLD.
  void print_for_job() const;

 private:
  std::vector<std::uint64_t> counts_;  ///< by entry of the algorithm table, and then like RefusalCounts
};

}  // namespace tutti::mpi
