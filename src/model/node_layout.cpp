#include "model/node_layout.hpp"

#include <numeric>
#include <unordered_map>

#include "base/assert.hpp"
#include "model/sites.hpp"

namespace tutti {
namespace {

/// A rank is slow if it takes this many times as long as the best on its node.
constexpr float slow_factor = 2;

std::vector<std::vector<int>> ranks_by_home(std::span<const int> homes) {
  std::vector<std::vector<int>> nodes;
  std::unordered_map<int, std::size_t> numbers;
  for (std::size_t rank = 0; rank < homes.size(); ++rank) {
    const auto [entry, is_new] = numbers.try_emplace(homes[rank], nodes.size());
    if (is_new) nodes.emplace_back();
    nodes[entry->second].push_back(narrow<int>(rank));
  }
  return nodes;
}

}  // namespace

NodeLayout::NodeLayout(std::span<const int> homes, const Costs* costs, Ring ring) : node_of_(homes.size()) {
  const std::vector<std::vector<int>> by_home = ranks_by_home(homes);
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
    const std::vector<int>& local_ranks = by_home[home];
    const float best = slowness(std::ranges::min(local_ranks, {}, slowness));
    for (const int rank : local_ranks) {
      node_of_[rank] = nodes();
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
