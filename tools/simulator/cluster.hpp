#pragma once

#include <optional>

#include "coll/select/candidates.hpp"
#include "network/graph.hpp"
#include "simulator/sampling.hpp"

namespace tutti::tools {

/// What all the clusters of one study have in common.
struct Hardware {
  int nodes = 0;
  int ranks_per_node = 1;
  Flows::Path link{};  ///< unless a platform has its own
  NodeCosts costs{};
  double most_messages = 0;  ///< that are played of one call
};

struct Network {
  Graph graph;               ///< only its title and nodes, if it is a platform
  bool is_platform = false;  ///< whose path is that title

  /// The job takes its first nodes.
  Placement placement(const Hardware& hardware) const;
};

/// A job on a simulated cluster.
class SimulatedJob {
 public:
  SimulatedJob(const Hardware& parts, const Network& network, Flows& flows);

  /// One call on every such line of nodes at once, or else on all nodes.
  Estimate collective(const CallShape& call, const Method& method = {}, std::optional<NodeLine> line = {});

  /// An Alltoallv whose blocks between two nodes have `weight(from, to)` times the mean length.
  Estimate uneven_alltoall(double mean_bytes, const std::function<double(int from, int to)>& weight);

  Estimate time(const Pattern& pattern) { return estimate(pattern, hardware.costs, flows_, hardware.most_messages); }

  const Hardware& hardware;
  std::string_view latest_algorithm;

 private:
  Flows& flows_;
  Placement placement_;
};

/// The name of the schedule or other way that such a call takes.
std::string_view way_of(const Placement& placement, const CallShape& call, const Method& method);

}  // namespace tutti::tools
