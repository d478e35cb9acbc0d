#pragma once

#include "schedule/algorithm.hpp"
#include "schedule/family.hpp"

// The tree in which a node's parent is its distance from the root with the lowest digit cleared, in base 4 unless
// tuned. It has log4 n levels, and its root sends up to three times per level, so it is for short messages. A subtree
// is a stretch of nodes, whose blocks a gather or scatter moves as one.

namespace tutti {

/// The nodes in the subtree of the one at this distance from the root.
constexpr int knomial_reach(int distance, const Seat& seat) {
  int reach = 1;
  while (reach < seat.nodes && distance % (reach * seat.radix) == 0) reach *= seat.radix;
  return std::min(reach, seat.nodes - distance);
}

inline Family knomial_family(const Seat& seat) {
  const int own = seat.from_root();
  Family family;
  for (int stride = 1; stride < seat.nodes && family.parent == Family::nobody; stride *= seat.radix) {
    if (const int digit = own % (stride * seat.radix); digit != 0) {
      family.parent = own - digit;
      continue;
    }
    for (int child = own + stride; child < std::min(own + stride * seat.radix, seat.nodes); child += stride)
      family.adopt(child);
  }
  return family.renumbered([&](int distance) { return seat.after_root(distance); });
}

inline std::array<Cells, 2> knomial_subtree(const Seat& seat, int node) {
  return seat.round_from(node, knomial_reach((node - seat.root + seat.nodes) % seat.nodes, seat));
}

inline Schedule gather_knomially(Seat seat) {
  const Family family = knomial_family(seat);
  for (int i = 0; i < family.child_count; ++i) {
    for (const Cells part : knomial_subtree(seat, family.children[i])) co_yield Step::receive(family.children[i], part);
  }
  if (family.parent == Family::nobody) co_return;
  co_yield Step::wait();
  for (const Cells part : knomial_subtree(seat, seat.node)) co_yield Step::send(family.parent, part);
}

inline Schedule scatter_knomially(Seat seat) {
  const Family family = knomial_family(seat);
  if (family.parent != Family::nobody) {
    for (const Cells part : knomial_subtree(seat, seat.node)) co_yield Step::receive(family.parent, part);
    co_yield Step::wait();
  }
  for (int i = family.child_count; i-- > 0;) {
    for (const Cells part : knomial_subtree(seat, family.children[i])) co_yield Step::send(family.children[i], part);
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

constexpr NetworkAlgorithm knomial(Schedule (*generate)(Seat), Effort (*effort)(int), bool keeps_order = false) {
  return {"knomial", "a tree of radix 4", generate, effort, keeps_order, one_slice, false, true};
}

inline constexpr auto knomial_bcast = knomial(bcast_over<knomial_family>, knomial_effort);
inline constexpr auto knomial_reduce = knomial(reduce_over<knomial_family>, knomial_effort);
inline constexpr auto knomial_allreduce = knomial(
    allreduce_over<knomial_family>, [](int nodes) { return knomial_effort(nodes) + knomial_effort(nodes); }, true);
inline constexpr auto knomial_gather = knomial(gather_knomially, knomial_block_effort);
inline constexpr auto knomial_scatter = knomial(scatter_knomially, knomial_block_effort);

}  // namespace tutti
