#pragma once

#include "schedule/algorithm.hpp"

// In each of n - 1 steps every node passes one cell to the next. No link carries a byte more than it must, and only
// neighbours talk, so it is for long messages. An allreduce is the reduce-scatter and then the allgather.
//
// Patarasuk and Yuan, "Bandwidth Optimal All-reduce Algorithms for Clusters of Workstations", Journal of Parallel and
// Distributed Computing, 2009.

namespace tutti {

inline Schedule reduce_scatter_round_ring(Position position) {
  for (int step = 1; step < position.nodes; ++step) {
    const Cells arriving{position.at(-step - 1), 1};
    co_yield Step::receive(position.at(-1), arriving.in(Area::spare));
    co_yield Step::send(position.at(1), {position.at(-step), 1});
    co_yield Step::wait();
    co_yield Step::reduce(arriving, true);
  }
}

inline Schedule allgather_round_ring(Position position) {
  for (int step = 1; step < position.nodes; ++step) {
    co_yield Step::receive(position.at(-1), {position.at(-step), 1});
    co_yield Step::send(position.at(1), {position.at(1 - step), 1});
    co_yield Step::wait();
  }
}

inline Schedule allreduce_round_ring(Position position) {
  return one_after_the_other(reduce_scatter_round_ring(position), allgather_round_ring(position));
}

constexpr Effort ring_effort(int nodes) { return {nodes - 1.0, nodes - 1.0, others_share(nodes), others_share(nodes)}; }

constexpr NetworkAlgorithm ring(Schedule (*generate)(Position), Effort (*effort)(int)) {
  return {.name = "ring",
          .summary = "each node passes a slice to the next",
          .generate = generate,
          .effort = effort,
          .slices = slice_per_node,
          .is_in_step = true};
}

inline constexpr auto ring_reduce_scatter = ring(reduce_scatter_round_ring, ring_effort);
inline constexpr auto ring_allgather = ring(allgather_round_ring, ring_effort);
inline constexpr auto ring_allreduce =
    ring(allreduce_round_ring, [](int nodes) { return ring_effort(nodes) + ring_effort(nodes); });

}  // namespace tutti
