#pragma once

#include "schedule/algorithm.hpp"
#include "schedule/family.hpp"

// Each node passes on to the next. Every link carries the message once, and only neighbours talk, but the last node is
// n - 1 hops away. So it is for long messages among few nodes.

namespace tutti {

inline Family chain_family(const Position& position) {
  Family family{.parent = position.node == position.root ? Family::nobody : position.at(-1)};
  if (position.at(1) != position.root) family.adopt(position.at(1));
  return family;
}

/// The chain that runs towards the root in ring order, the direction that was chosen for its speed.
inline Family inward_chain_family(const Position& position) {
  Family family{.parent = position.node == position.root ? Family::nobody : position.at(1)};
  if (position.at(-1) != position.root) family.adopt(position.at(-1));
  return family;
}

inline Schedule exscan_along_chain(Position position) {
  if (position.node > 0) {
    co_yield Step::receive(position.node - 1, position.all(Area::extra));
    co_yield Step::wait();
  }
  if (position.node + 1 == position.nodes) co_return;
  if (position.node > 0) co_yield Step::reduce(position.all(), true, Area::extra);
  co_yield Step::send(position.node + 1, position.all());
}

constexpr Effort chain_effort(int nodes) { return {nodes - 1.0, 1, 1, nodes - 1.0}; }

constexpr NetworkAlgorithm chain(Schedule (*generate)(Position), bool keeps_order,
                                 Effort (*effort)(int) = chain_effort) {
  return {"chain", "a pipeline from each node to the next", generate, effort, keeps_order};
}

inline constexpr auto chain_bcast = chain(bcast_over<chain_family>, false);
inline constexpr auto chain_reduce = chain(reduce_over<inward_chain_family>, false);
inline constexpr auto chain_exscan = chain(exscan_along_chain, true);
inline constexpr auto chain_allreduce =
    chain(allreduce_over<chain_family>, true, [](int nodes) { return chain_effort(nodes) + chain_effort(nodes); });

}  // namespace tutti
