#include "model/node_layout.hpp"

#include <numeric>

#include "base/assert.hpp"
#include "model/sites.hpp"

namespace tutti {
namespace {

/// A rank is slow if it takes this many times as long as the best on its node.
constexpr float slow_factor = 2;

/// The ranks of each home, with the homes in the order of their first ranks.
class RanksByHome {
 public:
  explicit RanksByHome(std::span<const int> homes) : ranks_(homes.size()) {
    std::vector<int> numbers(std::ranges::max(homes) + std::size_t{1}, -1);
    for (const int home : homes) {
      if (numbers[home] < 0) {
        numbers[home] = narrow<int>(ends_.size());
        ends_.push_back(0);
      }
      ++ends_[numbers[home]];
    }
    std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), 0);
    for (int rank = 0; const int home : homes) ranks_[ends_[numbers[home]]++] = rank++;
  }

  std::size_t size() const { return ends_.size(); }
  std::span<const int> operator[](int number) const {
    return std::span(ranks_).first(ends_[number]).subspan(number > 0 ? ends_[number - 1] : 0);
  }

 private:
  std::vector<int> ranks_;
  std::vector<int> ends_;
};

}  // namespace

NodeLayout::NodeLayout(std::span<const int> homes, const Costs* costs, Ring ring, std::span<const std::int16_t> domains)
    : node_of_(homes.size()), domains_(domains.begin(), domains.end()) {
  const RanksByHome by_home(homes);
  ranks_.reserve(homes.size());
  leaders_.reserve(homes.size());
  Tour tour{std::vector<int>(by_home.size())};
  std::iota(tour.nodes.begin(), tour.nodes.end(), 0);
  if (costs != nullptr && ring == Ring::cheapest) {
    // A link is priced by a typical piece of a pipeline, whose time depends on both the latency and the rate.
    tour = plan_tour(narrow<int>(by_home.size()), [&](int from, int to) {
      return costs->between(by_home[from].front(), by_home[to].front()).seconds_for(64 * kib);
    });
  }
  groups_ = tour.groups;

  const auto slowness = [&](int rank) { return costs != nullptr ? costs->slowness[rank] : 1; };
  for (const int home : tour.nodes) {
    const std::span<const int> local_ranks = by_home[home];
    const int node = nodes();
    const float best = slowness(std::ranges::min(local_ranks, {}, slowness));
    for (const int rank : local_ranks) {
      node_of_[rank] = node;
      ranks_.push_back(rank);
      if (slowness(rank) <= slow_factor * best) leaders_.push_back(rank);
    }
    starts_.push_back(size());
    leader_starts_.push_back(narrow<int>(leaders_.size()));
    widest_ = std::max(widest_, narrow<int>(local_ranks.size()));
  }
  keeps_order_ = std::ranges::is_sorted(ranks_);
  if (costs != nullptr && nodes() > 1) price(*costs);
}

int NodeLayout::spread_leader(int node, const Leaders& choice) const {
  std::vector<int>& all = leaders_by_domain_[node];
  if (all.empty()) {
    all.assign(leaders(node).begin(), leaders(node).end());
    // The first leader stays in front, since it has turn 0.
    const auto distance = [&](int rank) {
      return static_cast<std::uint16_t>(domains_[rank] - domains_[leaders(node)[0]]);
    };
    if (!domains_.empty()) std::ranges::stable_sort(all, {}, distance);
  }
  const std::size_t count = std::min<std::size_t>(choice.count, all.size());
  return all[choice.turn % count * all.size() / count];
}

void NodeLayout::price(const Costs& costs) {
  Link worst;
  float least_latency = costs.between(leader_for(0, {}), leader_for(1, {})).latency_seconds;
  for (int node = 0; node < nodes(); ++node) {
    const Link& link = costs.between(leader_for(node, {}), leader_for((node + 1) % nodes(), {}));
    worst = {std::max(worst.latency_seconds, link.latency_seconds),
             std::max(worst.seconds_per_byte, link.seconds_per_byte)};
    least_latency = std::min(least_latency, link.latency_seconds);
  }
  prices_ = Prices::from_seconds(worst.latency_seconds, least_latency / 2, worst.seconds_per_byte);
}

std::string NodeLayout::describe() const {
  std::string text = "leaders round the ring:";
  for (int node = 0; node < nodes(); ++node) {
    text += std::ranges::binary_search(groups_, node) ? " (" : " ";
    text += std::to_string(leader_for(node, {})) + (std::ranges::binary_search(groups_, node + 1) ? ")" : "");
  }
  if (has_slow_ranks()) text += "; slow ranks:";
  for (int rank = 0; rank < size(); ++rank) {
    if (is_slow(rank)) text.append(" ").append(std::to_string(rank));
  }
  return text;
}

}  // namespace tutti
