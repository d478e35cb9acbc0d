#include "model/sites.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/assert.hpp"

namespace tutti {
namespace {

using Cost = FunctionRef<double(int, int)>;
using Groups = std::vector<std::vector<int>>;

/// Measured costs that differ by less than this factor may be the same.
constexpr double clear_factor = 1.5;
/// Links that are this much more expensive than the next cheaper ones lie between sites.
constexpr double site_factor = 2.5;

/// The first candidate that is not clearly more expensive than the cheapest.
template <class Price>
int cheap_one(const std::vector<int>& candidates, Price price) {
  const double least = price(std::ranges::min(candidates, {}, price));
  return *std::ranges::find_if(candidates, [&](int candidate) { return price(candidate) <= clear_factor * least; });
}

std::vector<int> nearest_first(int nodes, Cost cost) {
  std::vector<int> tour = {0};
  std::vector<int> left(nodes - 1);
  std::iota(left.begin(), left.end(), 1);
  while (!left.empty()) {
    tour.push_back(cheap_one(left, [&](int node) { return cost(tour.back(), node); }));
    std::erase(left, tour.back());
  }
  return tour;
}

/// A number for each node's cluster. The clusters are what is left of a minimum spanning tree without the edges above
/// its widest gap in cost.
std::vector<int> find_clusters(int nodes, Cost both_ways) {
  struct Edge {
    int from = 0;
    int to = 0;
    double cost = std::numeric_limits<double>::infinity();
  };
  std::vector<Edge> open(nodes - 1);
  for (int node = 1; node < nodes; ++node) open[node - 1].to = node;
  std::vector<Edge> tree;
  for (int latest = 0; !open.empty(); latest = tree.back().to) {
    for (Edge& edge : open) {
      if (const double cost = both_ways(latest, edge.to); cost < edge.cost) edge = {latest, edge.to, cost};
    }
    const auto cheapest = std::ranges::min_element(open, {}, &Edge::cost);
    tree.push_back(*cheapest);
    open.erase(cheapest);
  }

  std::vector<Edge> sorted = tree;
  std::ranges::sort(sorted, {}, &Edge::cost);
  double widest = site_factor;
  double limit = std::numeric_limits<double>::infinity();
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i].cost < widest * sorted[i - 1].cost) continue;
    limit = sorted[i - 1].cost;
    widest = sorted[i].cost / limit;
  }
  std::vector<int> clusters(nodes);
  for (const Edge& edge : tree) clusters[edge.to] = edge.cost <= limit ? clusters[edge.from] : edge.to;
  return clusters;
}

}  // namespace

Tour plan_tour(int nodes, Cost cost) {
  const std::vector<int> tour = nearest_first(nodes, cost);
  const auto both_ways = [&](int a, int b) { return std::max(cost(a, b), cost(b, a)); };
  const std::vector<int> clusters = find_clusters(nodes, both_ways);

  Groups sites;
  std::vector<int> loners;
  for (const int node : tour) {
    const auto site =
        std::ranges::find(sites, clusters[node], [&](const auto& some) { return clusters[some.front()]; });
    if (site != sites.end()) {
      site->push_back(node);
    } else if (std::ranges::count(clusters, clusters[node]) > 1) {
      sites.push_back({node});
    } else {
      loners.push_back(node);
    }
  }
  if (sites.empty() || (sites.size() == 1 && loners.empty())) return {tour};

  // If there is only one site, each of its nodes starts a group, and the nodes outside any site are shared among those.
  if (sites.size() == 1) {
    const Groups only = std::exchange(sites, {});
    for (const int node : only.front()) sites.push_back({node});
  }
  std::vector<int> by_size(sites.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  for (const int loner : loners) {
    std::ranges::stable_sort(by_size, {}, [&](int site) { return sites[site].size(); });
    sites[cheap_one(by_size, [&](int site) { return both_ways(sites[site].front(), loner); })].push_back(loner);
  }

  Tour grouped{.groups = {0}};
  for (const std::vector<int>& site : sites) {
    grouped.nodes.insert(grouped.nodes.end(), site.begin(), site.end());
    grouped.groups.push_back(narrow<int>(grouped.nodes.size()));
  }
  return grouped;
}

}  // namespace tutti
