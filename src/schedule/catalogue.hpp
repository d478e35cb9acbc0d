#pragma once

#include <span>

#include "base/collective.hpp"
#include "schedule/algorithm.hpp"

namespace tutti {

struct CatalogueEntry {
  Collective collective;
  const NetworkAlgorithm* algorithm;
};

/// The collective whose schedules serve this one.
constexpr Collective scheduled_as(Collective collective) {
  if (collective == Collective::barrier) return Collective::allreduce;
  return collective == Collective::scan ? Collective::exscan : plain_form(collective);
}

/// Every network algorithm, under the collective that it is scheduled as.
std::span<const CatalogueEntry> catalogue();

/// Whether the cells are slices of one vector. Otherwise there is a cell for each node.
constexpr bool works_on_a_vector(Collective collective) {
  return collective == Collective::bcast || (is_reduction(collective) && !has_block_per_reader(collective));
}

/// The rows of cells that a lane needs for a collective of the catalogue other than an alltoall.
constexpr std::size_t areas_for(Collective collective) { return is_reduction(collective) ? area_count : 1; }

}  // namespace tutti
