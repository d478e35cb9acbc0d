#pragma once

#include <span>

#include "base/collective.hpp"
#include "schedule/algorithm.hpp"

namespace tutti {

struct CatalogueEntry {
  Collective collective;
  const NetworkAlgorithm* algorithm;
};

/// Every network algorithm, under the plain form of its collective. A barrier is an allreduce, and a scan an exscan.
std::span<const CatalogueEntry> catalogue();

/// Whether the cells are slices of one vector. Otherwise there is one for each node.
constexpr bool works_on_a_vector(Collective collective) {
  return collective == Collective::bcast || (is_reduction(collective) && !deals_blocks(collective));
}

}  // namespace tutti
