#pragma once

#include "schedule/algorithm.hpp"

// Bruck's algorithms take log2 n steps for any n, at distances 1, 2, 4 and so on round the ring. The allgather sends
// all that a node has so far. The alltoall forwards each block once per bit of its distance, so it is for tiny blocks.
//
// Bruck, Ho, Kipnis, Upfal and Weathersby, "Efficient Algorithms for All-to-All Communications in Multiport
// Message-Passing Systems", IEEE Transactions on Parallel and Distributed Systems, 1997.

namespace tutti {

inline Schedule allgather_by_bruck(Position position) {
  for (int distance = 1; distance < position.nodes; distance *= 2) {
    const int count = std::min(distance, position.nodes - distance);
    for (const Cells part : position.round_from(position.at(distance), count))
      co_yield Step::receive(position.at(distance), part);
    for (const Cells part : position.round_from(position.node, count))
      co_yield Step::send(position.at(-distance), part);
    co_yield Step::wait();
  }
}

/// Cell i of `extra` holds a block whose receiver is i nodes after its sender. Messages are packed in the halves of
/// `spare`.
inline Schedule alltoall_by_bruck(Position position) {
  const int nodes = position.nodes;
  co_yield Step::copy({0, nodes - position.node, Area::extra}, {position.node, nodes - position.node});
  co_yield Step::copy({nodes - position.node, position.node, Area::extra}, {0, position.node});
  for (int distance = 1; distance < nodes; distance *= 2) {
    int packed = 0;
    for (int first = distance; first < nodes; first += 2 * distance) {
      const int count = std::min(distance, nodes - first);
      co_yield Step::copy({packed, count, Area::spare}, {first, count, Area::extra});
      packed += count;
    }
    co_yield Step::receive(position.at(-distance), {packed, packed, Area::spare});
    co_yield Step::send(position.at(distance), {0, packed, Area::spare});
    co_yield Step::wait();
    for (int first = distance; first < nodes; first += 2 * distance) {
      const int count = std::min(distance, nodes - first);
      co_yield Step::copy({first, count, Area::extra}, {packed, count, Area::spare});
      packed += count;
    }
  }
  for (int way = 0; way < nodes; ++way) co_yield Step::copy({position.at(-way), 1, Area::spare}, {way, 1, Area::extra});
}

constexpr Effort bruck_effort(int nodes, double load) {
  return {1.0 * ceil_log2(nodes), 1.0 * ceil_log2(nodes), load * scattered_load, load * scattered_load};
}

inline constexpr NetworkAlgorithm bruck_allgather{"bruck", "all that a node has, at distances 1, 2, 4 and so on",
                                                  allgather_by_bruck,
                                                  [](int nodes) { return bruck_effort(nodes, others_share(nodes)); }};

inline constexpr NetworkAlgorithm bruck_alltoall{
    .name = "bruck",
    .summary = "each block goes one hop per bit of its distance",
    .generate = alltoall_by_bruck,
    .effort = [](int nodes) { return bruck_effort(nodes, ceil_log2(nodes) / 2.0); },
    .needs_equal_cells = true};

}  // namespace tutti
