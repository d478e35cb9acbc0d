#pragma once

#include <functional>

#include "analysis/program.hpp"

namespace tutti::analysis {

/// The paths on which a function returns. One that ends in an abort or an exception is left out, since a rank that
/// takes it ends the job. All lists are by block.
struct Flow {
  Flow() = default;
  /// `aborts` tells of calls that never return, beyond those that are declared so.
  Flow(const Function& function, const std::function<bool(int call)>& aborts);

  bool is_branch(int block) const { return successors[block].size() > 1; }
  bool dominates(int first, int second) const;

  /// The branches that decide whether a block is reached, and those that decide that of them, as far as `is_within`.
  std::vector<int> deciders(int block, const std::function<bool(int)>& is_within) const;

  bool returns = false;    ///< if not, the paths are those that abort
  std::vector<int> order;  ///< the blocks on a path; each comes after its dominator
  std::vector<std::vector<int>> successors;
  std::vector<std::vector<int>> predecessors;
  std::vector<int> dominator;                 ///< the nearest
  std::vector<int> post_dominator;            ///< the nearest
  std::vector<std::vector<int>> joins;        ///< the dominance frontier
  std::vector<std::vector<int>> controllers;  ///< the post-dominance frontier
};

}  // namespace tutti::analysis
