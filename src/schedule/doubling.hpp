#pragma once

#include "schedule/algorithm.hpp"

// Recursive doubling: in step k a node exchanges everything with the node at distance 2^k. Nothing takes fewer steps,
// but each step carries the whole message, so it is for short messages.
//
// Thakur, Rabenseifner and Gropp, "Optimization of Collective Communication Operations in MPICH", International Journal
// of High Performance Computing Applications, 2005.

namespace tutti {

/// Runs an allreduce that needs a power of two of nodes on any number. Each surplus node sends its data to its left
/// neighbour first, and gets the result from it at the end.
template <Schedule (*core)(Position)>
Schedule on_a_power_of_two(Position position) {
  const int pairs = position.nodes - power_of_two_in(position.nodes);
  const bool is_paired = position.node < 2 * pairs;
  if (is_paired && position.node % 2 == 1) {
    co_yield Step::send(position.node - 1, position.all());
    co_yield Step::wait();
    co_yield Step::receive(position.node - 1, position.all());
    co_return;
  }
  if (is_paired) {
    co_yield Step::receive(position.node + 1, position.all(Area::spare));
    co_yield Step::wait();
    co_yield Step::reduce(position.all(), false);
  }
  const Position within{.node = is_paired ? position.node / 2 : position.node - pairs,
                        .nodes = position.nodes - pairs,
                        .cells = position.cells};
  Schedule inner = among(core(within), [pairs](int peer) { return peer + std::min(peer, pairs); });
  while (const Step* step = inner.next()) co_yield *step;
  if (is_paired) co_yield Step::send(position.node + 1, position.all());
}

/// What the nodes beyond a power of two add.
constexpr Effort pairing_effort(int nodes) { return nodes == power_of_two_in(nodes) ? Effort{} : Effort{2, 1, 1, 2}; }

inline Schedule allreduce_by_doubling(Position position) {
  for (int distance = 1; distance < position.nodes; distance *= 2) {
    const int partner = position.node ^ distance;
    co_yield Step::receive(partner, position.all(Area::spare));
    co_yield Step::send(partner, position.all());
    co_yield Step::wait();
    co_yield Step::reduce(position.all(), partner < position.node);
  }
}

inline Schedule exscan_by_doubling(Position position) {
  for (int distance = 1; distance < position.nodes; distance *= 2) {
    const bool hears = position.node >= distance;
    if (hears) co_yield Step::receive(position.node - distance, position.all(Area::spare));
    if (position.node + distance < position.nodes) co_yield Step::send(position.node + distance, position.all());
    co_yield Step::wait();
    if (!hears) continue;
    co_yield distance == 1 ? Step::copy(position.all(Area::extra), position.all(Area::spare))
                           : Step::reduce(position.all(Area::extra), true);
    if (position.node + 2 * distance < position.nodes) co_yield Step::reduce(position.all(), true);
  }
}

constexpr Effort doubling_effort(int nodes) {
  const double steps = ceil_log2(nodes);
  return {steps, steps, steps, steps};
}

constexpr NetworkAlgorithm doubling(Schedule (*generate)(Position), Effort (*effort)(int)) {
  return {"doubling", "exchanges of everything, at distances 1, 2, 4 and so on", generate, effort, true};
}

/// The allreduce serves as a reduce-scatter too.
inline constexpr auto doubling_allreduce = doubling(on_a_power_of_two<allreduce_by_doubling>, [](int nodes) {
  return doubling_effort(power_of_two_in(nodes)) + pairing_effort(nodes);
});
inline constexpr auto doubling_exscan = doubling(exscan_by_doubling, doubling_effort);

}  // namespace tutti
