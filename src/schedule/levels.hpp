#pragma once

#include <span>

#include "base/collective.hpp"
#include "schedule/algorithm.hpp"

namespace tutti {

/// A bcast, reduce or allreduce on two levels: a tree within each group of nodes, and `outer` among the trees' roots.
/// So a slow link into a group, or to a single node, carries the message once in each direction.
struct Levels {
  Collective collective;
  std::span<const int> groups;  ///< the first node of each group, and the end of the last
  const NetworkAlgorithm* outer;
  bool is_long = false;  ///< true for a chain within each group, false for a k-nomial tree

  Schedule generate(Position position) const;

  /// What the trees within the groups add to the effort of `outer`.
  Effort inner_effort() const;
};

}  // namespace tutti
