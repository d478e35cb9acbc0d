#pragma once

#include "model/network_selection.hpp"
#include "transport/executor.hpp"
#include "coll/select/candidates.hpp"
#include "coll/select/hier_algorithms.hpp"

namespace tutti {

/// How a league would take a call across the network, if its nodes and links were all alike and the operator commutes.
struct Passage {
  std::optional<Tactic> tactic;  ///< empty if blocks go from rank to rank
  int nodes;                     ///< that take part; each rank counts as one if the ranks of a node do not meet first
  int cells;
  std::size_t row_bytes;
  int segments = 1;
  int lanes = Executor::most_lanes;
  int leaders = 1;

  std::string_view way() const { return tactic ? tactic->algorithm->name : direct_way.name; }
};

Passage plan_passage(const Venue& venue, const Occasion& call, const Orders& orders);

}  // namespace tutti
