#pragma once

#include "schedule/schedule.hpp"

namespace tutti {

/// A node's neighbours in a tree.
struct Family {
  static constexpr int nobody = -1;

  int parent = nobody;
  int child_count = 0;
  std::array<int, 48> children{};  ///< in the order in which they are reduced

  void adopt(int child) { children[child_count++] = child; }

  template <class NodeOf>
  Family renumbered(NodeOf node_of) const {
    Family family{.parent = parent == nobody ? nobody : node_of(parent)};
    for (int i = 0; i < child_count; ++i) family.adopt(node_of(children[i]));
    return family;
  }
};

using TreeShape = Family (*)(const Position&);

inline Schedule spread_down(TreeShape shape, Position position) {
  const Family family = shape(position);
  if (family.parent != Family::nobody) {
    co_yield Step::receive(family.parent, position.all());
    co_yield Step::wait();
  }
  for (int i = family.child_count; i-- > 0;) co_yield Step::send(family.children[i], position.all());
}

inline Schedule reduce_up(TreeShape shape, Position position) {
  const Family family = shape(position);
  for (int i = 0; i < family.child_count; ++i) {
    co_yield Step::receive(family.children[i], position.all(Area::spare));
    co_yield Step::wait();
    co_yield Step::reduce(position.all(), family.children[i] < position.node);
  }
  if (family.parent != Family::nobody) co_yield Step::send(family.parent, position.all());
}

template <TreeShape shape>
Schedule bcast_over(Position position) {
  return spread_down(shape, position);
}

template <TreeShape shape>
Schedule reduce_over(Position position) {
  return reduce_up(shape, position);
}

template <TreeShape shape>
Schedule allreduce_over(Position position) {
  return one_after_the_other(reduce_up(shape, position), spread_down(shape, position));
}

}  // namespace tutti
