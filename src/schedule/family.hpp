#pragma once

#include "schedule/schedule.hpp"

namespace tutti {

/// A node's neighbours in a tree.
struct Family {
  static constexpr int nobody = -1;

  int parent = nobody;
  int child_count = 0;
  std::array<int, 48> children{};  ///< in the order in which they are folded

  void adopt(int child) { children[child_count++] = child; }

  template <class NodeOf>
  Family renumbered(NodeOf node_of) const {
    Family family{.parent = parent == nobody ? nobody : node_of(parent)};
    for (int i = 0; i < child_count; ++i) family.adopt(node_of(children[i]));
    return family;
  }
};

using TreeShape = Family (*)(const Seat&);

inline Schedule spread_down(TreeShape shape, Seat seat) {
  const Family family = shape(seat);
  if (family.parent != Family::nobody) {
    co_yield Step::receive(family.parent, seat.all());
    co_yield Step::wait();
  }
  for (int i = family.child_count; i-- > 0;) co_yield Step::send(family.children[i], seat.all());
}

inline Schedule fold_up(TreeShape shape, Seat seat) {
  const Family family = shape(seat);
  for (int i = 0; i < family.child_count; ++i) {
    co_yield Step::receive(family.children[i], seat.all(Area::spare));
    co_yield Step::wait();
    co_yield Step::fold(seat.all(), family.children[i] < seat.node);
  }
  if (family.parent != Family::nobody) co_yield Step::send(family.parent, seat.all());
}

template <TreeShape shape>
Schedule bcast_over(Seat seat) {
  return spread_down(shape, seat);
}

template <TreeShape shape>
Schedule reduce_over(Seat seat) {
  return fold_up(shape, seat);
}

template <TreeShape shape>
Schedule allreduce_over(Seat seat) {
  return one_after_the_other(fold_up(shape, seat), spread_down(shape, seat));
}

}  // namespace tutti
