#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schedule/shape.hpp"

namespace tutti::tools {

/// A network of two-way links that are all alike. Its vertices are the nodes, and after them any switches.
struct Graph {
  static constexpr int most_nodes = 16384;
  static constexpr std::size_t most_links = 262144;

  using Distance = std::uint16_t;
  static constexpr Distance unreachable = UINT16_MAX;

  Graph() = default;
  explicit Graph(int node_count) : nodes(node_count), neighbours(node_count) {}

  int vertices() const { return static_cast<int>(neighbours.size()); }

  /// Returns the first of them.
  int add_switches(int count);
  /// Throws Error past the limit.
  void link(int one, int other);

  /// Each link once, with its lower end first, in order.
  std::vector<std::pair<int, int>> edges() const;

  std::vector<Distance> distances_from(int source) const;

  std::string name_of(int vertex) const;

  std::string title;
  int nodes = 0;
  std::size_t links = 0;
  std::vector<std::vector<int>> neighbours;
  std::vector<std::string> names;  ///< of the nodes, unless they are just numbers
  NetworkShape shape;
};

/// Of the shortest paths between two nodes, in links.
struct Paths {
  int diameter = 0;
  double mean = 0;
};

Paths paths_among(const Graph& graph, int nodes);

/// The bounds of Moore and Cerf, which a graph meets if a breadth-first search from any node finds none twice before
/// its last level.
Paths least_paths(int nodes, int degree);

/// Puts node2 before node10.
bool is_naturally_before(const std::string& one, const std::string& other);

}  // namespace tutti::tools
