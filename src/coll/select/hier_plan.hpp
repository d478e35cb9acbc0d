#pragma once

#include "coll/select/candidates.hpp"
#include "coll/select/hier_algorithms.hpp"
#include "model/network_selection.hpp"
#include "transport/executor.hpp"

namespace tutti {

/// How a hierarchical team would take a call across the network, if its nodes and links were all alike and the operator
/// commutes.
struct HierPlan {
  std::optional<NetworkSelection> selection;  ///< empty if blocks go from rank to rank
  int nodes;  ///< that take part; each rank counts as one if nodes do not reduce locally first
  int cells;
  std::size_t row_bytes;
  int segments = 1;
  int lanes = Executor::most_lanes;
  int leaders = 1;

  std::string_view algorithm() const { return selection ? selection->algorithm->name : direct_algorithm.name; }
};

HierPlan plan_across_nodes(const Placement& placement, const CallShape& call, const Preferences& preferences);

}  // namespace tutti
