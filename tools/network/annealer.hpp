#pragma once

#include <cstdint>
#include <optional>

#include "base/function_ref.hpp"
#include "network/graph.hpp"
#include "network/symmetry.hpp"

namespace tutti::tools {

struct Annealing {
  int nodes;
  int degree;
  Symmetry symmetry;
  double work;  ///< in words that its searches read; it takes fewer steps where each is expensive
  std::uint64_t seed;
};

struct Annealed {
  Graph graph;
  double mean = 0;  ///< of its paths
};

/// The best graph that one run of simulated annealing has met, if any was connected. It ends early at the lower bound,
/// or when `must_stop` says so, which it asks every millisecond or step. Otherwise the result depends on the plan
/// alone.
std::optional<Annealed> anneal(const Annealing& plan, FunctionRef<bool()> must_stop);

}  // namespace tutti::tools
