#pragma once

#include "base/collective.hpp"
#include "gpu/wiring.hpp"

// A collective among the GPUs of a node, as a pure function of their wiring. The message is cut into cells. In each
// group of GPUs (see `Wiring::Group`) one rank is the **owner** of a cell, and only the owners of neighbouring groups
// exchange data. So all links within a group carry equal shares at once, and a byte crosses between two groups once in
// each direction.
//
//   allreduce       An owner reduces its group's inputs onto the carry, the partial result of the group before. The
//                   last result goes back from owner to owner, and from each to its group. Sums are in rank order.
//   reduce_scatter  The same, with a cell for each rank, which the last owner writes to.
//   allgather       A cell for each rank, which spreads from owner to owner.
//   bcast           The owners of the root's group fetch their cells, which then spread.
//   alltoall        Each block goes straight to its rank, or through a GPU that has better links to both.

namespace tutti::gpu {

enum class Store : std::uint8_t { input, output, carry };
inline constexpr std::size_t store_count = 3;

struct Location {
  int rank;
  Store store;
  int cell;
};

/// One kernel's work: it reduces its sources in their order, or copies its only source, into all its targets. A step
/// runs after the steps of earlier phases, and concurrently with those of its own phase.
struct Step {
  int phase;
  int worker;
  std::vector<Location> from;
  std::vector<Location> to;
};

struct Schedule {
  /// `collective` is one of those above.
  Schedule(Collective collective, const Wiring& wiring, int root);

  int ranks;
  int cells = 0;
  int phases = 0;
  bool is_possible = true;  ///< no step needs a link that is missing
  std::vector<Step> steps;
};

}  // namespace tutti::gpu
