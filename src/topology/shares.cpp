#include "topology/shares.hpp"

#include <algorithm>

namespace tutti {
namespace {

const Share& share_of(const std::vector<Share>& shares, int rank) {
  return *std::find_if(shares.begin(), shares.end(), [&](const Share& share) { return share.rank == rank; });
}

/// The `shares` that overlap `own`. Their ranks, except that of `own`, are added to `ranks`.
std::vector<Share> overlapping(const std::vector<Share>& shares, const Share& own, std::vector<int>& ranks) {
  std::vector<Share> found;
  for (const Share& share : shares) {
    if (!share.overlaps(own)) continue;
    found.push_back(share);
    if (share.rank != own.rank) ranks.push_back(share.rank);
  }
  return found;
}

}  // namespace

Shares::Shares(const Grouping& grouping, int rank) : rank_(rank) { divide(grouping, grouping.all(), 0); }

std::vector<Share> Shares::divide(const Grouping& grouping, Grouping::Group group, int depth) {
  height_ = std::max(height_, depth);
  if (group.size() == 1) return {{.rank = grouping.rank_at(group.begin)}};

  const std::vector<Grouping::Group> parts = grouping.even_parts(group, width);
  std::vector<std::vector<Share>> in_parts;
  std::vector<Share> in_group;
  for (const Grouping::Group part : parts) {
    const std::vector<Share>& shares = in_parts.emplace_back(divide(grouping, part, depth + 1));
    in_group.insert(in_group.end(), shares.begin(), shares.end());
  }
  // Ordering the members by the middles of their shares keeps each near the data that it has.
  std::stable_sort(in_group.begin(), in_group.end(), [](const Share& a, const Share& b) {
    return (2 * a.index + 1) * b.count < (2 * b.index + 1) * a.count;
  });
  for (int i = 0; i < group.size(); ++i) in_group[i] = {in_group[i].rank, i, group.size()};

  for (std::size_t own = 0; own < parts.size(); ++own) {
    if (!parts[own].holds(grouping.position_of(rank_))) continue;
    Level& level =
        levels_.emplace_back(Level{depth, parts[own], share_of(in_parts[own], rank_), share_of(in_group, rank_)});
    for (const auto& shares : in_parts) level.below.push_back(overlapping(shares, level.in_group, level.below_ranks));
    level.above = overlapping(in_group, level.in_part, level.above_ranks);
  }
  return in_group;
}

}  // namespace tutti
