#pragma once

#include "schedule/algorithm.hpp"

// Recursive doubling: in step k a node exchanges everything with the one at distance 2^k. Nothing takes fewer steps,
// but each carries the whole message, so it is for short ones.

namespace tutti {

/// Runs an allreduce that needs a power of two of nodes. Each node beyond that lets its left neighbour stand for it.
template <Schedule (*core)(Seat)>
Schedule on_a_power_of_two(Seat seat) {
  const int pairs = seat.nodes - power_of_two_in(seat.nodes);
  const bool is_paired = seat.node < 2 * pairs;
  if (is_paired && seat.node % 2 == 1) {
    co_yield Step::send(seat.node - 1, seat.all());
    co_yield Step::wait();
    co_yield Step::receive(seat.node - 1, seat.all());
    co_return;
  }
  if (is_paired) {
    co_yield Step::receive(seat.node + 1, seat.all(Area::spare));
    co_yield Step::wait();
    co_yield Step::fold(seat.all(), false);
  }
  const Seat within{
      .node = is_paired ? seat.node / 2 : seat.node - pairs, .nodes = seat.nodes - pairs, .cells = seat.cells};
  Schedule inner = among(core(within), [pairs](int peer) { return peer + std::min(peer, pairs); });
  while (const Step* step = inner.next()) co_yield *step;
  if (is_paired) co_yield Step::send(seat.node + 1, seat.all());
}

/// What the nodes beyond a power of two add.
constexpr Effort pairing_effort(int nodes) { return nodes == power_of_two_in(nodes) ? Effort{} : Effort{2, 1, 1, 2}; }

inline Schedule allreduce_by_doubling(Seat seat) {
  for (int distance = 1; distance < seat.nodes; distance *= 2) {
    const int partner = seat.node ^ distance;
    co_yield Step::receive(partner, seat.all(Area::spare));
    co_yield Step::send(partner, seat.all());
    co_yield Step::wait();
    co_yield Step::fold(seat.all(), partner < seat.node);
  }
}

inline Schedule exscan_by_doubling(Seat seat) {
  for (int distance = 1; distance < seat.nodes; distance *= 2) {
    const bool hears = seat.node >= distance;
    if (hears) co_yield Step::receive(seat.node - distance, seat.all(Area::spare));
    if (seat.node + distance < seat.nodes) co_yield Step::send(seat.node + distance, seat.all());
    co_yield Step::wait();
    if (!hears) continue;
    co_yield distance == 1 ? Step::copy(seat.all(Area::extra), seat.all(Area::spare))
                           : Step::fold(seat.all(Area::extra), true);
    if (seat.node + 2 * distance < seat.nodes) co_yield Step::fold(seat.all(), true);
  }
}

constexpr Effort doubling_effort(int nodes) {
  const double steps = ceil_log2(nodes);
  return {steps, steps, steps, steps};
}

constexpr NetworkAlgorithm doubling(Schedule (*generate)(Seat), Effort (*effort)(int)) {
  return {"doubling", "exchanges of everything, at distances 1, 2, 4 and so on", generate, effort, true};
}

/// It serves as a reduce-scatter too.
inline constexpr auto doubling_allreduce = doubling(on_a_power_of_two<allreduce_by_doubling>, [](int nodes) {
  return doubling_effort(power_of_two_in(nodes)) + pairing_effort(nodes);
});
inline constexpr auto doubling_exscan = doubling(exscan_by_doubling, doubling_effort);

}  // namespace tutti
