#pragma once

#include <vector>

#include "base/function_ref.hpp"

namespace tutti {

struct Tour {
  std::vector<int> nodes;   ///< in ring order
  std::vector<int> groups;  ///< as `NodeLayout::groups`
};

/// Orders nodes so that each has a cheap link to the next, and groups them if some links are far more expensive than
/// others. Nodes keep their order unless another order is clearly better. The time is quadratic in the number of nodes.
Tour plan_tour(int nodes, FunctionRef<double(int from, int to)> cost);

}  // namespace tutti
