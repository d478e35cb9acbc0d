#include "report/partition.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace tutti::tools {
namespace {

/// By rank, the bytes both ways between it and each peer.
using TrafficGraph = std::vector<std::map<int, double>>;

constexpr int most_passes = 16;

TrafficGraph traffic_of(const profile::Profile& profile) {
  TrafficGraph graph(profile.ranks.size());
  for (int rank = 0; rank < std::ssize(graph); ++rank) {
    for (const auto& [peer, messages, bytes] : profile.ranks[rank].sent) {
      if (peer == rank || peer >= std::ssize(graph)) continue;
      graph[rank][peer] += static_cast<double>(bytes);
      graph[peer][rank] += static_cast<double>(bytes);
    }
  }
  return graph;
}

double bytes_cut(const TrafficGraph& graph, const std::vector<int>& host_of) {
  double sum = 0;
  for (int rank = 0; rank < std::ssize(graph); ++rank) {
    for (const auto& [peer, bytes] : graph[rank]) sum += peer > rank && host_of[peer] != host_of[rank] ? bytes : 0;
  }
  return sum;
}

/// Fills one host after the other, each time with the rank that has the most traffic with it, and among equals the one
/// that has had any for longest.
std::vector<int> grow(const TrafficGraph& graph, const std::vector<int>& seats) {
  std::vector<int> host_of(graph.size(), -1);
  std::map<int, std::pair<double, std::size_t>> priorities;
  std::set<std::pair<std::pair<double, std::size_t>, int>> candidates;
  int first_left = 0;
  for (std::size_t seat = 0; seat < seats.size(); ++seat) {
    if (seat > 0 && seats[seat] != seats[seat - 1]) priorities.clear(), candidates.clear();
    while (host_of[first_left] >= 0) ++first_left;
    const int rank = candidates.empty() ? first_left : candidates.extract(candidates.begin()).value().second;
    host_of[rank] = seats[seat];
    for (const auto& [peer, bytes] : graph[rank]) {
      if (host_of[peer] >= 0) continue;
      auto& priority = priorities.try_emplace(peer, 0, seat).first->second;
      candidates.erase({priority, peer});
      priority.first -= bytes;
      candidates.emplace(priority, peer);
    }
  }
  return host_of;
}

/// Swaps pairs of ranks for as long as that helps.
void refine(const TrafficGraph& graph, std::vector<int>& host_of) {
  std::map<int, std::vector<int>> members;
  for (int rank = 0; rank < std::ssize(graph); ++rank) members[host_of[rank]].push_back(rank);
  const auto gain_of_move = [&](int rank, int host, int partner) {
    double gain = 0;
    for (const auto& [peer, bytes] : graph[rank])
      gain += peer == partner ? 0 : bytes * ((host_of[peer] == host) - (host_of[peer] == host_of[rank]));
    return gain;
  };
  for (int pass = 0, swaps = 1; pass < most_passes && std::exchange(swaps, 0) > 0; ++pass) {
    for (int rank = 0; rank < std::ssize(graph); ++rank) {
      std::map<int, double> by_host = {{host_of[rank], 0}};
      for (const auto& [peer, bytes] : graph[rank]) by_host[host_of[peer]] += bytes;
      const int own = host_of[rank];
      const auto [host, bytes] = *std::ranges::max_element(by_host, {}, &decltype(by_host)::value_type::second);
      if (bytes <= by_host[own]) continue;
      const auto gain_with = [&, to = host](int other) {
        return gain_of_move(rank, to, other) + gain_of_move(other, own, rank);
      };
      int& partner = *std::ranges::max_element(members[host], {}, gain_with);
      if (gain_with(partner) <= 0) continue;
      std::swap(host_of[rank], host_of[partner]);
      std::swap(*std::ranges::find(members[own], rank), partner);
      ++swaps;
    }
  }
}

}  // namespace

std::string RankPlacement::to_host_file() const {
  std::string text;
  for (const int host : host_of) text += hosts[host] + '\n';
  return text;
}

RankPlacement actual_placement(const profile::Profile& profile) {
  RankPlacement placement;
  std::map<std::string, int> numbers;
  for (const profile::Rank& rank : profile.ranks) {
    const auto [entry, is_new] = numbers.try_emplace(rank.host, placement.hosts.size());
    if (is_new) placement.hosts.push_back(rank.host);
    placement.host_of.push_back(entry->second);
  }
  placement.bytes_between_hosts = bytes_cut(traffic_of(profile), placement.host_of);
  return placement;
}

RankPlacement advised_placement(const profile::Profile& profile) {
  const TrafficGraph graph = traffic_of(profile);
  RankPlacement best = actual_placement(profile);
  std::vector<int> in_blocks = best.host_of;
  std::ranges::sort(in_blocks);
  for (std::vector<int> host_of : {in_blocks, grow(graph, in_blocks), best.host_of}) {
    refine(graph, host_of);
    if (const double bytes = bytes_cut(graph, host_of); bytes < best.bytes_between_hosts)
      best = {best.hosts, host_of, bytes};
  }
  return best;
}

}  // namespace tutti::tools
