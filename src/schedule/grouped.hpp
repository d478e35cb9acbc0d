#pragma once

#include "schedule/knomial.hpp"
#include "schedule/lines.hpp"

// Group by group, for the switches of a fat tree or the groups of a dragonfly. A tree enters each group once. An
// allreduce starts with a reduce-scatter within each group, so that only one copy of the message leaves the group; this
// generalises recursive halving to any number of nodes, with a ring for each prime factor. An alltoall sends one
// message to each other group, and then one to each node of its own group. The allreduce, alltoall and reduce-scatter
// also pay on an unknown network, for which they choose groups of their own.

namespace tutti {

inline NetworkShape one_group(int nodes) { return {NetworkShape::Kind::groups, {&nodes, 1}}; }
inline NetworkShape square_groups(int nodes) { return even_sides(NetworkShape::Kind::groups, nodes, 2); }

inline Schedule allreduce_by_groups(Position position) {
  return run_rings({(position.shape != nullptr ? *position.shape : one_group(position.nodes)).refined()}, position.node,
                   true, true);
}

/// A node has to end with its own cell, so the longest messages go farthest, and a shape would gain nothing.
inline Schedule reduce_scatter_by_groups(Position position) {
  return run_rings({one_group(position.nodes).refined(), -1, -1}, position.node, true, false);
}

inline Schedule alltoall_by_groups(Position position) {
  return alltoall_on_lines(position.shape != nullptr ? *position.shape : square_groups(position.nodes), position.node);
}

inline Effort grouped_tree_effort(const NetworkShape& shape) {
  Effort sum;
  for (const NodeLine& line : shape.lines()) sum = sum + knomial_effort(line.length);
  return sum;
}

inline Effort grouped_allreduce_effort(const NetworkShape& shape) {
  const Effort half = rings_effort(shape.refined());
  return half + half;
}

inline constexpr std::string_view grouped_summary = "within each group of nodes, and between the groups";

constexpr NetworkAlgorithm grouped_tree(Schedule (*generate)(Position)) {
  return {.name = "grouped",
          .summary = grouped_summary,
          .generate = generate,
          .has_radix = true,
          .shaped_effort = grouped_tree_effort,
          .shape = NetworkShape::Kind::groups};
}

inline constexpr auto grouped_bcast = grouped_tree(bcast_over<family_on_lines<knomial_family>>);
inline constexpr auto grouped_reduce = grouped_tree(reduce_over<family_on_lines<knomial_family>>);

inline constexpr NetworkAlgorithm grouped_allreduce{.name = "grouped",
                                                    .summary = grouped_summary,
                                                    .generate = allreduce_by_groups,
                                                    .effort =
                                                        [](int nodes) {
                                                          Effort effort = grouped_allreduce_effort(one_group(nodes));
                                                          effort.fill = effort.load *= far_load;
                                                          return effort;
                                                        },
                                                    .slices = slice_per_node,
                                                    .is_in_step = true,
                                                    .shaped_effort = grouped_allreduce_effort,
                                                    .shape = NetworkShape::Kind::groups};

inline constexpr NetworkAlgorithm grouped_reduce_scatter{.name = "grouped",
                                                         .summary = grouped_summary,
                                                         .generate = reduce_scatter_by_groups,
                                                         .effort =
                                                             [](int nodes) {
                                                               Effort effort = rings_effort(one_group(nodes).refined());
                                                               effort.fill = effort.load *= scattered_load;
                                                               return effort;
                                                             },
                                                         .is_in_step = true};

inline constexpr NetworkAlgorithm grouped_alltoall{
    .name = "grouped",
    .summary = grouped_summary,
    .generate = alltoall_by_groups,
    .effort = [](int nodes) { return line_alltoall_effort(square_groups(nodes)); },
    .needs_equal_cells = true,
    .is_in_step = true,
    .shaped_effort = line_alltoall_effort,
    .shape = NetworkShape::Kind::groups};

}  // namespace tutti
