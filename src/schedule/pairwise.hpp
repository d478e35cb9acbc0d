#pragma once

#include "schedule/algorithm.hpp"

// Every node sends each other its cell in one message, so no byte travels twice.

namespace tutti {

/// So many exchanges are under way at once.
inline constexpr int pairwise_batch = 16;

inline Schedule alltoall_pairwise(Seat seat) {
  for (int distance = 1; distance < seat.nodes; ++distance) {
    co_yield Step::receive(seat.at(-distance), {seat.at(-distance), 1, Area::spare});
    co_yield Step::send(seat.at(distance), {seat.at(distance), 1});
    if (distance % pairwise_batch == 0) co_yield Step::wait();
  }
  co_yield Step::copy({seat.node, 1, Area::spare}, {seat.node, 1});
}

/// A node hears from the nearest on both sides first, which keeps their order.
inline Schedule reduce_scatter_pairwise(Seat seat) {
  const Cells own{seat.node, 1};
  for (int lower = seat.node - 1, higher = seat.node + 1; lower >= 0 || higher < seat.nodes; --lower, ++higher) {
    if (lower >= 0) {
      co_yield Step::receive(lower, own.in(Area::spare));
      co_yield Step::send(lower, {lower, 1});
    }
    if (higher < seat.nodes) {
      co_yield Step::receive(higher, own.in(Area::extra));
      co_yield Step::send(higher, {higher, 1});
    }
    co_yield Step::wait();
    if (lower >= 0) co_yield Step::fold(own, true);
    if (higher < seat.nodes) co_yield Step::fold(own, false, Area::extra);
  }
}

constexpr NetworkAlgorithm pairwise(Schedule (*generate)(Seat), Effort (*effort)(int)) {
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
