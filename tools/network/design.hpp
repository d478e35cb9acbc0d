#pragma once

#include "network/annealer.hpp"

namespace tutti::tools {

struct Brief {
  int nodes = 0;
  int degree = 0;
  double seconds = 0;
  std::uint64_t seed = 0;
};

struct Designed : Annealed {
  Symmetry symmetry;
};

/// Throws Error unless there is such a graph, within the limits.
void vet_brief(const Brief& brief);

/// Searches on all cores until the time is up or a graph meets the lower bound. It calls `report` with the best so far
/// several times a second, and ends at once if that returns false.
Designed design_graph(const Brief& brief, FunctionRef<bool(const Designed&, double seconds)> report);

}  // namespace tutti::tools
