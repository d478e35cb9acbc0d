#pragma once

#include "network/graph.hpp"

namespace tutti::tools {

/// The fewest links that part the nodes into halves.
struct Bisection {
  int links = 0;
  bool is_exact = false;  ///< otherwise it is the best cut found, and so an upper bound
};

Bisection bisect(const Graph& graph);

}  // namespace tutti::tools
