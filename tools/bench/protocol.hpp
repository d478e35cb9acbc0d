// What `tutti bench` and its MPI driver agree on. The driver is started as
//
//     load MPI_LIBRARY bench-<family>.so SECONDS SKEW_MICROSECONDS IS_ON_GPU NAME BYTES [NAME BYTES]...
//
// and its rank 0 answers each pair, in order, with one line: a tag from below and that tag's fields.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "base/collective.hpp"
#include "base/text.hpp"

namespace tutti::tools {

/// Followed by the microseconds per call with Tutti, and with the host.
inline constexpr std::string_view timed_tag = "bench-timed";
/// Followed by "tutti" or "host", and a rank that got a wrong result. It is the last line.
inline constexpr std::string_view wrong_tag = "bench-wrong";

/// The data are floats, whose test values add up exactly over this many ranks.
inline constexpr std::size_t element_bytes = sizeof(float);
inline constexpr int most_bench_ranks = 4096;

/// In a ping-pong each even rank sends to the next, which answers. In an exchange all send to the next rank at once.
inline constexpr std::array<std::string_view, 2> message_patterns = {"pingpong", "exchange"};

/// A collective or a pattern of messages, at one size. A pattern has the buffers of an Allreduce.
struct Cell : CallShape {
  Cell(CallShape call = {}) : CallShape(call) {}
  /// `its_name` is that of a collective or a pattern.
  Cell(std::string_view its_name, std::size_t bytes) : CallShape{Collective::allreduce, bytes} {
    const auto* found = std::ranges::find(message_patterns, its_name);
    found != message_patterns.end() ? void(pattern = *found) : void(collective = find_collective(its_name).value());
  }

  std::string_view name() const { return pattern.empty() ? name_of(collective) : pattern; }

  std::string_view pattern;
};

inline std::string describe(const Cell& cell) {
  return cell.pattern.empty() ? describe(CallShape(cell))
                              : std::string(cell.pattern) + ' ' + format_bytes(cell.block_bytes);
}

/// Reads the pairs of a driver's arguments.
inline std::vector<Cell> cells_in(char** pairs, char** end) {
  std::vector<Cell> cells;
  for (; pairs != end; pairs += 2) cells.emplace_back(pairs[0], std::strtoull(pairs[1], nullptr, 10));
  return cells;
}

/// Whether a receiver gets a separate block from each rank.
constexpr bool receives_from_each(Collective collective) {
  using enum Collective;
  return collective == gather || collective == gatherv || collective == allgather || collective == allgatherv ||
         collective == alltoall || collective == alltoallv || collective == alltoallw;
}

}  // namespace tutti::tools
