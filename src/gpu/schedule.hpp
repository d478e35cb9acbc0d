#pragma once

#include "base/collective.hpp"
#include "gpu/wiring.hpp"

// A collective among the GPUs of a node, as a pure function of their wiring. The message is cut into cells. In each
// group one rank is the **keeper** of a cell, and only the keepers of neighbouring groups talk to each other. So all
// links within a group carry equal shares at once, and a byte crosses between two groups once in each direction.
//
//   allreduce       A keeper folds its group's inputs onto the carry of the group before. The last one's result goes
//                   back from keeper to keeper, and from each to its group. Sums are in rank order.
//   reduce_scatter  The same, with a cell for each rank, which the last keeper writes to.
//   allgather       A cell for each rank, which spreads from keeper to keeper.
//   bcast           The keepers of the root's group fetch their cells, which then spread.
//   alltoall        Each block goes straight to its rank, or through a GPU that has better links to both.

namespace tutti::gpu {

enum class Store : std::uint8_t { input, output, carry };
inline constexpr std::size_t store_count = 3;

struct Spot {
  int rank;
  Store store;
  int cell;
};

/// One kernel's work: it folds its sources in their order, or copies the only one, into all its targets. It runs after
/// the legs of earlier phases, and beside those of its own.
struct Leg {
  int phase;
  int worker;
  std::vector<Spot> from;
  std::vector<Spot> to;
};

struct Itinerary {
  /// `collective` is one of those above.
  Itinerary(Collective collective, const Wiring& wiring, int root);

  int cells = 0;
  int phases = 0;
  bool is_possible = true;  ///< no leg needs a link that is missing
  std::vector<Leg> legs;
};

}  // namespace tutti::gpu
