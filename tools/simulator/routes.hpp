#pragma once

#include "base/function_ref.hpp"
#include "network/graph.hpp"

namespace tutti::tools {

/// One fixed shortest path from each node to each other. On a torus it goes dimension by dimension. Elsewhere the
/// digits of the target's number pick among equal ways, which spreads the targets over the top of a fat tree.
class Routes {
 public:
  explicit Routes(const Graph& graph);

  /// Counting each direction.
  int links() const { return static_cast<int>(ends_.size()); }

  void operator()(int from, int to, FunctionRef<void(int link)> take) const;

 private:
  int next_towards(int at, int to, int& digits) const;

  const Graph& graph_;
  std::vector<std::pair<int, int>> ends_;
  mutable std::vector<std::vector<Graph::Distance>> distances_;  ///< by target, once it was one
  mutable std::vector<int> choices_;
};

}  // namespace tutti::tools
