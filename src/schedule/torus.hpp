#pragma once

#include "schedule/lines.hpp"

// Dimension by dimension on a torus, so that, except in an alltoall, only neighbours talk and no two messages share a
// link. That takes as many steps as the sides add up to. Segments alternate between the two directions round the rings,
// and those of an allreduce also start in different dimensions, which uses all of a node's links at once.

namespace tutti {

/// Two chains from the root, one in each direction round the ring.
inline Family two_armed_family(const Position& position) {
  const int own = position.from_root();
  const int last_forward = position.nodes / 2;
  Family family{.parent = own == 0 ? Family::nobody : position.at(own <= last_forward ? -1 : 1)};
  if (own < last_forward) family.adopt(position.at(1));
  if (own == 0 ? position.nodes > 2 : own > last_forward + 1) family.adopt(position.at(-1));
  return family;
}

inline Schedule allreduce_on_torus(Position position) {
  return run_rings({*position.shape, position.variant / 2, 1, position.variant % 2 == 1}, position.node, true, true);
}

template <bool reduces>
Schedule blocks_on_torus(Position position) {
  return run_rings({*position.shape, -1, -1, position.variant % 2 == 1}, position.node, reduces, !reduces);
}

inline Schedule alltoall_on_torus(Position position) { return alltoall_on_lines(*position.shape, position.node); }

inline int links_on(const NodeLine& line) { return line.length > 2 ? 2 : 1; }

inline Effort torus_tree_effort(const NetworkShape& shape) {
  // Few nodes have more than two children, and each child has a link of its own.
  Effort effort{.messages = 2, .load = 1};
  for (const NodeLine& line : shape.lines()) {
    const int farthest = line.length / 2;
    effort.fill = effort.hops += farthest;
  }
  return effort;
}

inline Effort torus_allreduce_effort(const NetworkShape& shape) {
  Effort effort = rings_effort(shape) + rings_effort(shape);
  int links = 0;
  for (const NodeLine& line : shape.lines()) links += links_on(line);
  effort.load /= links;
  return effort;
}

inline Effort torus_block_effort(const NetworkShape& shape) {
  Effort effort = rings_effort(shape);
  effort.load /= links_on(shape.lines().back());
  return effort;
}

/// The mean distance on a line is a quarter of its length, in either direction.
inline Effort torus_alltoall_effort(const NetworkShape& shape) {
  Effort effort = line_alltoall_effort(shape);
  effort.load = 0;
  for (const NodeLine& line : shape.lines()) effort.fill = effort.load += line.length / (4.0 * links_on(line));
  return effort;
}

constexpr NetworkAlgorithm on_torus(Schedule (*generate)(Position), Effort (*effort)(const NetworkShape&),
                                    int (*slices)(int) = one_slice, bool needs_equal_cells = false) {
  return {.name = "torus",
          .summary = "dimension by dimension; needs network_shape=torus:…",
          .generate = generate,
          .slices = slices,
          .needs_equal_cells = needs_equal_cells,
          .is_in_step = true,
          .shaped_effort = effort,
          .shape = NetworkShape::Kind::torus};
}

constexpr NetworkAlgorithm torus_tree(Schedule (*generate)(Position)) {
  NetworkAlgorithm tree = on_torus(generate, torus_tree_effort);
  tree.is_in_step = false;
  return tree;
}

inline constexpr auto torus_bcast = torus_tree(bcast_over<family_on_lines<two_armed_family>>);
inline constexpr auto torus_reduce = torus_tree(reduce_over<family_on_lines<two_armed_family>>);
inline constexpr auto torus_allreduce = on_torus(allreduce_on_torus, torus_allreduce_effort, slice_per_node);
inline constexpr auto torus_reduce_scatter = on_torus(blocks_on_torus<true>, torus_block_effort);
inline constexpr auto torus_allgather = on_torus(blocks_on_torus<false>, torus_block_effort);
inline constexpr auto torus_alltoall = on_torus(alltoall_on_torus, torus_alltoall_effort, one_slice, true);

}  // namespace tutti
