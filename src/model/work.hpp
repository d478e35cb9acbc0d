#pragma once

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/collective.hpp"
#include "base/knobs.hpp"
#include "model/model.hpp"

// The cost of an algorithm within a node. Each algorithm describes its critical path as Work, and a level of the model
// turns that into seconds.

namespace tutti {

/// The default radices of trees. A parent reads its children one after the other, while all children read their parent
/// at once.
inline constexpr int usual_fan_in = 4;
inline constexpr int usual_fan_out = 16;

inline constexpr std::size_t most_usual_piece_bytes = 128 * kib;

/// A one-way pipeline fills in one piece's time, so it takes several pieces, each large beside the cost of its flag.
constexpr std::size_t usual_piece_bytes(std::size_t total_bytes) {
  return std::clamp(total_bytes / 8, 8 * kib, most_usual_piece_bytes);
}

/// One call, as far as its cost goes.
struct Load {
  Collective collective;  ///< in its plain form
  double ranks;
  double bytes;  ///< of a block
  Knobs knobs;
};

struct Work {
  Term path = Term::staged;
  double one_way_bytes = 0;
  double both_ways_bytes = 0;  ///< sent while as many are received
  double copied_bytes = 0;
  double reduced_bytes = 0;
  double hops = 1;   ///< flags that wait for each other
  double flags = 1;  ///< that one rank polls
  double busy_ranks = 2;
  double hops_per_piece = 0;  ///< the hops that a pipeline does not hide
};

/// The levels of a tree.
constexpr double tree_depth(double ranks, int radix) {
  double depth = 1;
  for (double reach = radix; reach < ranks; reach *= radix) ++depth;
  return depth;
}

/// The work when each block goes through its sender's segment straight to the ranks that need it.
Work through_segments(Term path, const Load& load);

template <Term path>
Work segment_work(const Load& load) {
  return through_segments(path, load);
}

/// The work when ranks copy between each other's buffers.
Work between_buffers(Term path, const Load& load);

template <Term path>
Work single_copy_work(const Load& load) {
  return between_buffers(path, load);
}

/// The work with a tree barrier in place of the flags of each step.
Work through_tree_barriers(Work work, const Load& load);

template <Work (*free_work)(const Load&)>
Work gated_work(const Load& load) {
  return through_tree_barriers(free_work(load), load);
}

/// Seconds from when all ranks have entered until the last leaves.
double time_on_node(const Level& level, const Work& work, const Knobs& knobs);

}  // namespace tutti
