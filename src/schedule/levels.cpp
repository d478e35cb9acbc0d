#include "schedule/levels.hpp"

#include "base/assert.hpp"
#include "schedule/chain.hpp"
#include "schedule/knomial.hpp"

namespace tutti {

Schedule Levels::generate(Position position) const {
  const auto group_of = [&](int node) {
    return narrow<int>(std::ranges::upper_bound(groups, node) - groups.begin()) - 1;
  };
  const int group = group_of(position.node);
  const int root_group = group_of(position.root);
  const auto head_of = [root_group, root = position.root, starts = groups](int some) {
    return some == root_group ? root : starts[some];
  };
  const int first = groups[group];
  const Position within{position.node - first, groups[group + 1] - first, head_of(group) - first, position.cells};
  const auto member = [first](int index) { return first + index; };
  const TreeShape shape = is_long ? chain_family : knomial_family;

  Schedule schedule;
  if (position.node == head_of(group)) {
    const int count = narrow<int>(groups.size()) - 1;
    schedule =
        among(outer->generate({group, count, root_group, position.cells, position.variant, position.radix}), head_of);
  }
  if (collective != Collective::bcast)
    schedule = one_after_the_other(among(reduce_up(shape, within), member), std::move(schedule));
  if (collective != Collective::reduce)
    schedule = one_after_the_other(std::move(schedule), among(spread_down(shape, within), member));
  return schedule;
}

Effort Levels::inner_effort() const {
  int largest = 1;
  for (std::size_t i = 1; i < groups.size(); ++i) largest = std::max(largest, groups[i] - groups[i - 1]);
  const Effort one_way = is_long ? chain_effort(largest) : knomial_effort(largest);
  const double ways = collective == Collective::allreduce ? 2 : 1;
  return {.hops = ways * one_way.hops, .fill = ways * one_way.fill};
}

}  // namespace tutti
