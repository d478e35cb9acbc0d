#pragma once

#include "schedule/algorithm.hpp"
#include "schedule/family.hpp"

// Each node passes on to the next. Every link carries the message once, and only neighbours talk, but the last node is
// n - 1 hops away. So it is for long messages among few nodes.

namespace tutti {

inline Family chain_family(const Seat& seat) {
  Family family{.parent = seat.node == seat.root ? Family::nobody : seat.at(-1)};
  if (seat.at(1) != seat.root) family.adopt(seat.at(1));
  return family;
}

/// Towards the root in the direction of the ring, which is the one that was chosen for its speed.
inline Family inward_chain_family(const Seat& seat) {
  Family family{.parent = seat.node == seat.root ? Family::nobody : seat.at(1)};
  if (seat.at(-1) != seat.root) family.adopt(seat.at(-1));
  return family;
}

inline Schedule exscan_along_chain(Seat seat) {
  if (seat.node > 0) {
    co_yield Step::receive(seat.node - 1, seat.all(Area::extra));
    co_yield Step::wait();
  }
  if (seat.node + 1 == seat.nodes) co_return;
  if (seat.node > 0) co_yield Step::fold(seat.all(), true, Area::extra);
  co_yield Step::send(seat.node + 1, seat.all());
}

constexpr Effort chain_effort(int nodes) { return {nodes - 1.0, 1, 1, nodes - 1.0}; }

constexpr NetworkAlgorithm chain(Schedule (*generate)(Seat), bool keeps_order, Effort (*effort)(int) = chain_effort) {
  return {"chain", "a pipeline from each node to the next", generate, effort, keeps_order};
}

inline constexpr auto chain_bcast = chain(bcast_over<chain_family>, false);
inline constexpr auto chain_reduce = chain(reduce_over<inward_chain_family>, false);
inline constexpr auto chain_exscan = chain(exscan_along_chain, true);
inline constexpr auto chain_allreduce =
    chain(allreduce_over<chain_family>, true, [](int nodes) { return chain_effort(nodes) + chain_effort(nodes); });

}  // namespace tutti
