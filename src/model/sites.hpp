#pragma once

#include <vector>

#include "base/function_ref.hpp"

namespace tutti {

struct Tour {
  std::vector<int> nodes;   ///< round the ring
  std::vector<int> groups;  ///< as a node layout's
};

/// Orders nodes so that each has a cheap way to the next, and groups them if some ways are far more expensive than
/// others. Nodes keep their order unless another is clearly better. It takes time in the square of their number.
Tour plan_tour(int nodes, FunctionRef<double(int from, int to)> cost);

}  // namespace tutti
