#pragma once

#include "schedule/algorithm.hpp"
#include "schedule/family.hpp"

// Binary search trees: a node has lower nodes under its first child and higher nodes under its second, so that a
// reduction keeps their order. They have log2 n levels, and an inner node sends everything twice.
//
// The double tree is two such trees, of which each has the other's leaves as its inner nodes. Segments alternate
// between the trees, so every link carries the message once: it is for long messages among many nodes. See Sanders,
// Speck and Träff, "Two-Tree Algorithms for Full Bandwidth Broadcast, Reduction and Scan", Parallel Computing, 2009.

namespace tutti {

/// The parent and children of `own` in the tree over [low, high) whose root is `top`. The root of the subtree over [a,
/// b) is `middle(a, b)`.
template <class Middle>
Family search_family(int own, int low, int high, int top, Middle middle) {
  Family family;
  for (; top != own; top = middle(low, high)) {
    family.parent = top;
    own < top ? high = top : low = top + 1;
  }
  if (low < own) family.adopt(middle(low, own));
  if (own + 1 < high) family.adopt(middle(own + 1, high));
  return family;
}

inline Family binary_family(const Position& position) {
  return search_family(position.node, 0, position.nodes, position.root,
                       [](int low, int high) { return (low + high) / 2; });
}

inline Family centred_binary_family(const Position& position) {
  return binary_family({position.node, position.nodes, position.nodes / 2});
}

/// The number in [low, high) with the most trailing zeros. An odd number is thus always a leaf.
constexpr int roundest_in(int low, int high) {
  return low == 0 ? 0 : (high - 1) & -power_of_two_in((low - 1) ^ (high - 1));
}

/// One tree numbers the nodes from 0, and the other from 1.
inline Family double_family(const Position& position) {
  const int low = position.variant % 2;
  const int high = low + position.nodes;
  return search_family(low + position.node, low, high, roundest_in(low, high), roundest_in).renumbered([&](int number) {
    return number - low;
  });
}

/// The root stands above both trees of the other nodes.
inline Family rooted_double_family(const Position& position) {
  const int others = position.nodes - 1;
  const auto node_of = [&](int other) { return position.after_root(other + 1); };
  Family family;
  if (position.node != position.root) {
    family = double_family({.node = position.from_root() - 1, .nodes = others, .variant = position.variant})
                 .renumbered(node_of);
    if (family.parent == Family::nobody) family.parent = position.root;
  } else if (others > 0) {
    const int low = position.variant % 2;
    family.adopt(node_of(roundest_in(low, low + others) - low));
  }
  return family;
}

constexpr Effort binary_effort(int nodes) { return {1.0 * ceil_log2(nodes), 2, 2, 2.0 * ceil_log2(nodes)}; }
constexpr Effort double_effort(int nodes) {
  return {ceil_log2(nodes) + 1.0, 1, scattered_load, 2.0 * ceil_log2(nodes) + 1};
}

constexpr NetworkAlgorithm binary(Schedule (*generate)(Position), Effort (*effort)(int)) {
  return {"binary", "a pipeline through a binary tree in node order", generate, effort, true};
}

constexpr NetworkAlgorithm double_tree(Schedule (*generate)(Position), Effort (*effort)(int),
                                       bool keeps_order = false) {
  return {"double", "two binary trees, of which each has the other's leaves inside", generate, effort, keeps_order};
}

inline constexpr auto binary_bcast = binary(bcast_over<binary_family>, binary_effort);
inline constexpr auto binary_reduce = binary(reduce_over<binary_family>, binary_effort);
inline constexpr auto binary_allreduce = binary(allreduce_over<centred_binary_family>,
                                                [](int nodes) { return binary_effort(nodes) + binary_effort(nodes); });
inline constexpr auto double_bcast = double_tree(bcast_over<rooted_double_family>, double_effort);
inline constexpr auto double_reduce = double_tree(reduce_over<rooted_double_family>, double_effort);
inline constexpr auto double_allreduce = double_tree(
    allreduce_over<double_family>, [](int nodes) { return double_effort(nodes) + double_effort(nodes); }, true);

}  // namespace tutti
