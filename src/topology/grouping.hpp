#pragma once

#include <span>
#include <vector>

#include "base/assert.hpp"
#include "topology/place.hpp"

namespace tutti {

/// Sorts ranks so that each socket, NUMA domain and cache is one range of positions, and divides ranges into nested
/// groups.
class Grouping {
 public:
  /// A range of positions.
  struct Group {
    int begin = 0;
    int end = 0;

    int size() const { return end - begin; }
    bool holds(int position) const { return position >= begin && position < end; }
  };

  /// Ranks in the same domains keep their order.
  explicit Grouping(std::span<const Place> places);

  Group all() const { return {0, narrow<int>(ranks_.size())}; }
  int rank_at(int position) const { return ranks_[position]; }
  int position_of(int rank) const { return positions_[rank]; }

  /// Divides a group of two or more into 2 to `most` parts, along the outermost boundaries that run through it.
  std::vector<Group> parts(Group group, int most) const;

  /// Like `parts`, but no part has less than 1/`most` of the members: a small domain joins its neighbour.
  std::vector<Group> even_parts(Group group, int most) const;

 private:
  std::vector<int> ranks_;
  std::vector<int> positions_;
  /// For each position, the outermost level at which its rank's place differs from that of the rank before.
  std::vector<int> boundaries_;
};

}  // namespace tutti
