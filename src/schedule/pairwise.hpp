#pragma once

#include "schedule/algorithm.hpp"

// Pairwise exchange: every node sends each other node its cell in one message, so no byte travels twice.

namespace tutti {

/// How many exchanges are in flight at once.
inline constexpr int pairwise_batch = 16;

inline Schedule alltoall_pairwise(Position position) {
  for (int distance = 1; distance < position.nodes; ++distance) {
    co_yield Step::receive(position.at(-distance), {position.at(-distance), 1, Area::spare});
    co_yield Step::send(position.at(distance), {position.at(distance), 1});
    if (distance % pairwise_batch == 0) co_yield Step::wait();
  }
  co_yield Step::copy({position.node, 1, Area::spare}, {position.node, 1});
}

/// A node receives from its nearest neighbours on both sides first, which keeps the operands in order.
inline Schedule reduce_scatter_pairwise(Position position) {
  const Cells own{position.node, 1};
  for (int lower = position.node - 1, higher = position.node + 1; lower >= 0 || higher < position.nodes;
       --lower, ++higher) {
    if (lower >= 0) {
      co_yield Step::receive(lower, own.in(Area::spare));
      co_yield Step::send(lower, {lower, 1});
    }
    if (higher < position.nodes) {
      co_yield Step::receive(higher, own.in(Area::extra));
      co_yield Step::send(higher, {higher, 1});
    }
    co_yield Step::wait();
    if (lower >= 0) co_yield Step::reduce(own, true);
    if (higher < position.nodes) co_yield Step::reduce(own, false, Area::extra);
  }
}

constexpr NetworkAlgorithm pairwise(Schedule (*generate)(Position), Effort (*effort)(int)) {
  return {.name = "pairwise",
          .summary = "one message for each pair of nodes",
          .generate = generate,
          .effort = effort,
          .keeps_order = true,
          .is_in_step = true};
}

inline constexpr auto pairwise_alltoall = pairwise(alltoall_pairwise, [](int nodes) {
  const int batches = (nodes - 2) / pairwise_batch + 1;
  return Effort{1.0 * batches, nodes - 1.0, others_share(nodes), others_share(nodes)};
});

/// The nodes in the middle do two exchanges at a time, and hold up those at the ends.
inline constexpr auto pairwise_reduce_scatter = pairwise(reduce_scatter_pairwise, [](int nodes) {
  return Effort{nodes - 1.0, nodes - 1.0, 1.5 * others_share(nodes), 1.5 * others_share(nodes)};
});

}  // namespace tutti
