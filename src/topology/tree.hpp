#pragma once

#include <span>
#include <vector>

#include "topology/grouping.hpp"

namespace tutti {

/// One rank's view of a tree over nested groups, for any root. A group's leader is the root if that is a member, and
/// else its first rank; it is the parent of the leaders of the group's other parts. So one edge enters each domain.
class Tree {
 public:
  static constexpr int nobody = -1;

  struct Family {
    int parent = nobody;
    std::span<const int> children;  ///< the nearest first; the list lives as long as the tree
  };

  /// A group has at most `width` parts. `grouping` must outlive the tree.
  Tree(const Grouping& grouping, int rank, int width);

  const Grouping& grouping() const { return grouping_; }
  int first() const { return grouping_.rank_at(0); }
  Family family(int root) const;

  /// Whether the ranks under this child come before this rank in the grouping. On each side, a later child's ranks lie
  /// further from this rank.
  bool precedes(int child) const { return grouping_.position_of(child) < position_; }

 private:
  struct Level {
    Grouping::Group group;
    std::size_t children;  ///< of a rank that leads this group and no larger one
  };

  void climb_to(Grouping::Group group, int width);

  const Grouping& grouping_;
  int position_;
  std::vector<Level> levels_;  ///< the groups that hold this rank, the smallest first
  std::vector<int> children_;
};

}  // namespace tutti
