#pragma once

#include "schedule/algorithm.hpp"
#include "schedule/family.hpp"

// The k-nomial tree: a node's parent is its distance from the root with the lowest nonzero digit cleared, in base 4
// unless tuned. The tree has log4 n levels, and its root sends up to three times per level, so it is for short
// messages. A subtree is a range of nodes, whose blocks a gather or scatter moves together.

namespace tutti {

/// How many nodes are in the subtree of the node at this distance from the root.
constexpr int knomial_reach(int distance, const Position& position) {
  int reach = 1;
  while (reach < position.nodes && distance % (reach * position.radix) == 0) reach *= position.radix;
  return std::min(reach, position.nodes - distance);
}

inline Family knomial_family(const Position& position) {
  const int own = position.from_root();
  Family family;
  for (int stride = 1; stride < position.nodes && family.parent == Family::nobody; stride *= position.radix) {
    if (const int digit = own % (stride * position.radix); digit != 0) {
      family.parent = own - digit;
      continue;
    }
    for (int child = own + stride; child < std::min(own + stride * position.radix, position.nodes); child += stride)
      family.adopt(child);
  }
  return family.renumbered([&](int distance) { return position.after_root(distance); });
}

inline std::array<Cells, 2> knomial_subtree(const Position& position, int node) {
  return position.round_from(node, knomial_reach((node - position.root + position.nodes) % position.nodes, position));
}

inline Schedule gather_knomially(Position position) {
  const Family family = knomial_family(position);
  for (int i = 0; i < family.child_count; ++i) {
    for (const Cells part : knomial_subtree(position, family.children[i]))
      co_yield Step::receive(family.children[i], part);
  }
  if (family.parent == Family::nobody) co_return;
  co_yield Step::wait();
  for (const Cells part : knomial_subtree(position, position.node)) co_yield Step::send(family.parent, part);
}

inline Schedule scatter_knomially(Position position) {
  const Family family = knomial_family(position);
  if (family.parent != Family::nobody) {
    for (const Cells part : knomial_subtree(position, position.node)) co_yield Step::receive(family.parent, part);
    co_yield Step::wait();
  }
  for (int i = family.child_count; i-- > 0;) {
    for (const Cells part : knomial_subtree(position, family.children[i]))
      co_yield Step::send(family.children[i], part);
  }
}

inline Effort knomial_effort(int nodes) {
  const double children = knomial_family({.nodes = nodes}).child_count;
  const int levels = (ceil_log2(nodes) + 1) / 2;
  return {static_cast<double>(levels), children, children, children};
}

inline Effort knomial_block_effort(int nodes) {
  const Effort tree = knomial_effort(nodes);
  return {tree.hops, tree.messages, others_share(nodes), others_share(nodes)};
}

constexpr NetworkAlgorithm knomial(Schedule (*generate)(Position), Effort (*effort)(int), bool keeps_order = false) {
  return {"knomial", "a tree of radix 4", generate, effort, keeps_order, one_slice, false, true};
}

inline constexpr auto knomial_bcast = knomial(bcast_over<knomial_family>, knomial_effort);
inline constexpr auto knomial_reduce = knomial(reduce_over<knomial_family>, knomial_effort);
inline constexpr auto knomial_allreduce = knomial(
    allreduce_over<knomial_family>, [](int nodes) { return knomial_effort(nodes) + knomial_effort(nodes); }, true);
inline constexpr auto knomial_gather = knomial(gather_knomially, knomial_block_effort);
inline constexpr auto knomial_scatter = knomial(scatter_knomially, knomial_block_effort);

}  // namespace tutti
