#pragma once

#include <span>

#include "base/collective.hpp"
#include "schedule/algorithm.hpp"

namespace tutti {

/// A bcast, reduce or allreduce on two levels: a tree within each group of nodes, and `outer` among their heads. So a
/// slow link into a group, or to a node at the end of one, carries the message once each way.
struct Levels {
  Collective collective;
  std::span<const int> groups;  ///< where each starts, and where the last ends
  const NetworkAlgorithm* outer;
  bool is_long = false;  ///< the tree is a chain, and else k-nomial

  Schedule generate(Position position) const;

  /// What the trees add.
  Effort inner_effort() const;
};

}  // namespace tutti
