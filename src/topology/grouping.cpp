#include "topology/grouping.hpp"

#include <algorithm>
#include <numeric>

#include "base/assert.hpp"

namespace tutti {

Grouping::Grouping(std::span<const Place> places)
    : ranks_(places.size()), positions_(places.size()), boundaries_(places.size()) {
  std::iota(ranks_.begin(), ranks_.end(), 0);
  std::stable_sort(ranks_.begin(), ranks_.end(), [&](int a, int b) { return places[a].domains < places[b].domains; });
  for (int position = 0; position < all().end; ++position) {
    positions_[ranks_[position]] = position;
    if (position == 0) continue;
    const auto& here = places[ranks_[position]].domains;
    const auto& before = places[ranks_[position - 1]].domains;
    boundaries_[position] = std::mismatch(here.begin(), here.end(), before.begin()).first - here.begin();
  }
}

std::vector<Grouping::Group> Grouping::parts(Group group, int most) const {
  const int level = *std::min_element(boundaries_.begin() + group.begin + 1, boundaries_.begin() + group.end);
  std::vector<int> cuts = {group.begin};
  for (int position = group.begin + 1; position < group.end; ++position) {
    if (boundaries_[position] == level) cuts.push_back(position);
  }
  cuts.push_back(group.end);

  // More than `most` domains are bundled, as evenly as the least depth allows.
  const std::size_t domains = cuts.size() - 1;
  std::size_t count = domains;
  while (count > static_cast<std::size_t>(most)) count = divide_up(count, most);
  std::vector<Group> parts(count);
  for (std::size_t i = 0; i < count; ++i) parts[i] = {cuts[domains * i / count], cuts[domains * (i + 1) / count]};
  return parts;
}

std::vector<Grouping::Group> Grouping::even_parts(Group group, int most) const {
  const auto least = narrow<int>(divide_up(group.size(), most));
  std::vector<Group> parts = {group};
  for (int level = 0; parts.size() == 1; ++level) {
    for (int position = group.begin + least; position + least <= group.end; ++position) {
      if (boundaries_[position] > level || position - parts.back().begin < least) continue;
      parts.back().end = position;
      parts.push_back({position, group.end});
    }
  }
  return parts;
}

}  // namespace tutti
