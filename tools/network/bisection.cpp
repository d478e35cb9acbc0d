#include "network/bisection.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

namespace tutti::tools {
namespace {

/// Improves a cut by annealing: two nodes trade sides, or a switch changes its own.
class Halves {
 public:
  /// The first half of `order` is on one side.
  Halves(const Graph& graph, std::vector<int> order)
      : graph_(graph), order_(std::move(order)), sides_(graph.vertices()) {
    for (const int node : std::span(order_).first(graph.nodes / 2)) flip(node);
    for (int pass = 0; pass < 4; ++pass) {
      for (int vertex = graph.nodes; vertex < graph.vertices(); ++vertex) {
        const int before = cut_;
        // The switches above have no side yet, so the first pass heeds only those below.
        const std::vector<int>& all = graph.neighbours[vertex];
        const auto lower = std::ranges::count_if(all, [&](int other) { return other < vertex; });
        const auto pulls = std::ranges::count_if(all, [&](int other) { return sides_[other] != 0; });
        if (flip(vertex); pass == 0 ? 2 * pulls <= lower : cut_ >= before) flip(vertex);
      }
    }
  }

  int anneal(double heat, int steps, std::mt19937_64& random) {
    int best = cut_;
    const int half = graph_.nodes / 2;
    for (int step = 0; step < steps; ++step) {
      const int before = cut_;
      const auto pick = static_cast<int>(random() % graph_.vertices());
      int& one = order_[random() % half];
      int& other = order_[half + random() % (graph_.nodes - half)];
      const auto move = [&] { pick >= graph_.nodes ? flip(pick) : (flip(one), flip(other), std::swap(one, other)); };
      move();
      if (cut_ > before && cut_ - before > heat * (steps - step) / steps * std::exponential_distribution()(random))
        move();
      best = std::min(best, cut_);
    }
    return best;
  }

 private:
  void flip(int vertex) {
    for (const int other : graph_.neighbours[vertex]) cut_ += sides_[other] == sides_[vertex] ? 1 : -1;
    sides_[vertex] ^= 1;
  }

  const Graph& graph_;
  std::vector<int> order_;
  std::vector<char> sides_;
  int cut_ = 0;
};

template <class Key>
std::vector<int> sorted_by(int count, Key key) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);
  return order;
}

/// From cuts across each side of its shape, round one node, and between two.
int estimate_bisection(const Graph& graph) {
  std::mt19937_64 random;
  std::vector<std::vector<int>> starts = {sorted_by(graph.nodes, [](int node) { return node; })};
  for (const NodeLine& line : graph.shape.lines())
    starts.push_back(sorted_by(graph.nodes, [&](int node) { return line.place_of(node); }));
  for (int i = 0; i < 4; ++i) {
    const std::vector<Graph::Distance> near = graph.distances_from(static_cast<int>(random() % graph.nodes));
    const std::vector<Graph::Distance> far = graph.distances_from(static_cast<int>(random() % graph.nodes));
    starts.push_back(sorted_by(graph.nodes, [&](int node) { return near[node] - i % 2 * far[node]; }));
  }
  const double degree = 2.0 * static_cast<double>(graph.links) / graph.vertices();
  const auto steps =
      static_cast<int>(std::min(2000.0 * graph.vertices(), 1e8 / (degree + 8) / static_cast<double>(starts.size())));
  int best = INT32_MAX;
  for (std::size_t i = 0; i < starts.size(); ++i)
    best = std::min(best, Halves(graph, starts[i]).anneal(std::sqrt(degree) / (i % 3 == 0 ? 4 : 2), steps, random));
  return best;
}

/// Tries every cut that could beat the best so far. Sets of vertices are bits.
class EveryCut {
 public:
  using Set = std::uint64_t;
  static constexpr int most_vertices = 64;

  EveryCut(const Graph& graph, int known) : best(known), nodes_(graph.nodes), neighbours_(graph.vertices()) {
    const std::vector<Graph::Distance> distances = graph.distances_from(0);
    order_ = sorted_by(graph.vertices(), [&](int vertex) { return distances[vertex]; });
    for (int vertex = 0; vertex < graph.vertices(); ++vertex) {
      for (const int other : graph.neighbours[vertex]) neighbours_[vertex] |= Set{1} << other;
    }
  }

  /// False if that would take too long.
  bool run() { return place(1, {1, 0}, 0); }

  int best;

 private:
  bool place(std::size_t next, std::array<Set, 2> sides, int cut) {
    const Set node_bits = ~Set{0} >> (most_vertices - nodes_);
    if (std::max(std::popcount(sides[0] & node_bits), std::popcount(sides[1] & node_bits)) > (nodes_ + 1) / 2)
      return true;
    int least = cut;
    for (const int vertex : std::span(order_).subspan(next))
      least += std::min(std::popcount(neighbours_[vertex] & sides[0]), std::popcount(neighbours_[vertex] & sides[1]));
    if (least >= best) return true;
    if (next == order_.size()) best = cut;
    if (next == order_.size()) return true;
    const int vertex = order_[next];
    const Set bit = Set{1} << vertex;
    return --steps_left_ > 0 &&
           place(next + 1, {sides[0] | bit, sides[1]}, cut + std::popcount(neighbours_[vertex] & sides[1])) &&
           place(next + 1, {sides[0], sides[1] | bit}, cut + std::popcount(neighbours_[vertex] & sides[0]));
  }

  int nodes_;
  std::vector<Set> neighbours_;
  std::vector<int> order_;
  int steps_left_ = 1 << 23;  ///< enough for any graph of 24 vertices
};

}  // namespace

Bisection bisect(const Graph& graph) {
  const int estimate = estimate_bisection(graph);
  if (graph.vertices() > EveryCut::most_vertices) return {estimate, false};
  EveryCut search(graph, estimate);
  const bool is_complete = search.run();
  return {search.best, is_complete};
}

}  // namespace tutti::tools
