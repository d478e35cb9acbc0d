// What `tutti bench` and its MPI driver agree on. The driver is started as
//
//     bench-<mpi> SECONDS SKEW_MICROSECONDS IS_ON_GPU COLLECTIVE BYTES [COLLECTIVE BYTES]...
//
// and its rank 0 answers each pair, in order, with one line: a tag from below and that tag's fields.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "base/collective.hpp"

namespace tutti::tools {

/// Followed by the microseconds per call with Tutti, and with the host.
inline constexpr std::string_view timed_tag = "bench-timed";
/// Followed by "tutti" or "host", and a rank that got a wrong result. It is the last line.
inline constexpr std::string_view wrong_tag = "bench-wrong";

/// The data are floats, whose test values add up exactly over this many ranks.
inline constexpr std::size_t element_bytes = sizeof(float);
inline constexpr int most_bench_ranks = 4096;

using Cell = CallShape;

/// Reads the pairs of a driver's arguments.
inline std::vector<Cell> cells_in(char** pairs, char** end) {
  std::vector<Cell> cells;
  for (; pairs != end; pairs += 2)
    cells.push_back({find_collective(pairs[0]).value(), std::strtoull(pairs[1], nullptr, 10)});
  return cells;
}

/// Whether a receiver gets a separate block from each rank.
constexpr bool receives_from_each(Collective collective) {
  using enum Collective;
  return collective == gather || collective == gatherv || collective == allgather || collective == allgatherv ||
         collective == alltoall || collective == alltoallv || collective == alltoallw;
}

}  // namespace tutti::tools
