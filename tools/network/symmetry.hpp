#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tutti::tools {

/// A group that maps a graph onto itself: the rotations of a circle with `turns` positions, each also with `twists`
/// powers of the map that multiplies a position by `factor`. An element is a position plus `turns` times a power.
struct Symmetry {
  int turns = 1;
  int twists = 1;
  int factor = 1;

  int order() const { return turns * twists; }
  std::string describe() const;
};

/// Those that a regular graph can have and that are worth a search, the most promising first.
std::vector<Symmetry> symmetries_for(int nodes, int degree);

class GroupTable {
 public:
  explicit GroupTable(const Symmetry& symmetry);

  int order() const { return static_cast<int>(inverses_.size()); }
  int inverse(int element) const { return inverses_[element]; }
  /// Each element times this one.
  const std::uint16_t* times(int element) const { return &products_[element * order()]; }
  /// The elements that are their own inverse, but for 0.
  const std::vector<int>& involutions() const { return involutions_; }

 private:
  std::vector<std::uint16_t> products_;
  std::vector<int> inverses_;
  std::vector<int> involutions_;
};

}  // namespace tutti::tools
