#pragma once

#include <vector>

#include "topology/grouping.hpp"

namespace tutti {

/// The `index`-th of `count` equal ranges of a vector, and the rank that leads that range.
struct Share {
  int rank = 0;
  int index = 0;
  int count = 1;

  bool overlaps(const Share& other) const {
    return index * other.count < (other.index + 1) * count && other.index * count < (index + 1) * other.count;
  }
};

/// One rank's view of nested groups in each of which the members divide a vector among themselves. A rank's share in a
/// group lies within or beside its share in its part of the group, and overlaps at most two shares of each other part.
class Shares {
 public:
  static constexpr int width = 8;

  struct Level {
    int depth = 0;  ///< 0 for the group of all
    Grouping::Group part;
    Share in_part;
    Share in_group;
    /// For each part, the shares in it that overlap `in_group`, from left to right.
    std::vector<std::vector<Share>> below;
    /// The shares in the group that overlap `in_part`.
    std::vector<Share> above;
    /// The other ranks in `below` and in `above`.
    std::vector<int> below_ranks;
    std::vector<int> above_ranks;
  };

  Shares(const Grouping& grouping, int rank);

  /// The groups that hold this rank, the smallest first.
  const std::vector<Level>& levels() const { return levels_; }
  /// The most levels that any rank has.
  int height() const { return height_; }

 private:
  std::vector<Share> divide(const Grouping& grouping, Grouping::Group group, int depth);

  int rank_;
  int height_ = 0;
  std::vector<Level> levels_;
};

}  // namespace tutti
