#pragma once

#include "schedule/doubling.hpp"

// An allreduce as a reduce-scatter by recursive halving and an allgather by recursive doubling. It sends as little as a
// ring in 2 log2 n steps, so it is for messages of middling length among many nodes.
//
// Rabenseifner, "Optimization of Collective Reduction Operations", International Conference on Computational Science,
// 2004.

namespace tutti {

/// The cells that a node still reduces after its exchanges with the partners nearer than `distance`.
constexpr Cells half_kept(int node, int distance, int cells) {
  Cells kept{0, cells};
  for (int met = 1; met < distance; met *= 2) {
    kept.count /= 2;
    if ((node & met) != 0) kept.first += kept.count;
  }
  return kept;
}

inline Schedule allreduce_by_halving(Position position) {
  for (int distance = 1; distance < position.nodes; distance *= 2) {
    const int partner = position.node ^ distance;
    const Cells own = half_kept(position.node, 2 * distance, position.cells);
    co_yield Step::receive(partner, own.in(Area::spare));
    co_yield Step::send(partner, half_kept(partner, 2 * distance, position.cells));
    co_yield Step::wait();
    co_yield Step::reduce(own, partner < position.node);
  }
  for (int distance = position.nodes / 2; distance > 0; distance /= 2) {
    const int partner = position.node ^ distance;
    co_yield Step::receive(partner, half_kept(partner, 2 * distance, position.cells));
    co_yield Step::send(partner, half_kept(position.node, 2 * distance, position.cells));
    co_yield Step::wait();
  }
}

constexpr Effort halving_effort(int nodes) {
  const int core = power_of_two_in(nodes);
  const double steps = 2 * ceil_log2(core);
  const double load = 2 * others_share(core) * far_load;
  return Effort{steps, steps, load, load} + pairing_effort(nodes);
}

inline constexpr NetworkAlgorithm halving_allreduce{"halving",
                                                    "a reduce-scatter by halves, and an allgather by doubling",
                                                    on_a_power_of_two<allreduce_by_halving>,
                                                    halving_effort,
                                                    true,
                                                    power_of_two_in};

}  // namespace tutti
