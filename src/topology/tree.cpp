#include "topology/tree.hpp"

#include <algorithm>

namespace tutti {

Tree::Tree(const Grouping& grouping, int rank, int width) : grouping_(grouping), position_(grouping.position_of(rank)) {
  climb_to(grouping.all(), width);
}

void Tree::climb_to(Grouping::Group group, int width) {
  if (group.size() == 1) return;
  const std::vector<Grouping::Group> parts = grouping_.parts(group, width);
  const auto own = std::find_if(parts.begin(), parts.end(), [&](auto part) { return part.holds(position_); });
  climb_to(*own, width);
  for (auto part = own; part != parts.begin();) children_.push_back(grouping_.rank_at((--part)->begin));
  for (auto part = own + 1; part != parts.end(); ++part) children_.push_back(grouping_.rank_at(part->begin));
  levels_.push_back({group, children_.size()});
}

Tree::Family Tree::family(int root) const {
  const int root_position = grouping_.position_of(root);
  Family family;
  for (const Level& level : levels_) {
    const int leader = level.group.holds(root_position) ? root_position : level.group.begin;
    if (leader != position_) return {grouping_.rank_at(leader), family.children};
    family.children = std::span(children_).first(level.children);
  }
  return family;
}

}  // namespace tutti
