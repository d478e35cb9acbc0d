#include "network/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace tutti::tools {

int Graph::add_switches(int count) {
  neighbours.resize(neighbours.size() + count);
  return vertices() - count;
}

void Graph::link(int one, int other) {
  if (++links > most_links) throw Error(fmt::format("it has over {} links; use a smaller network", most_links));
  neighbours[one].push_back(other);
  neighbours[other].push_back(one);
}

std::vector<std::pair<int, int>> Graph::edges() const {
  std::vector<std::pair<int, int>> all;
  for (int vertex = 0; vertex < vertices(); ++vertex) {
    for (const int neighbour : neighbours[vertex]) {
      if (vertex < neighbour) all.emplace_back(vertex, neighbour);
    }
  }
  std::ranges::sort(all);
  return all;
}

std::vector<Graph::Distance> Graph::distances_from(int source) const {
  std::vector<Distance> distances(neighbours.size(), unreachable);
  std::vector<int> queue(neighbours.size(), source);
  distances[source] = 0;
  for (std::size_t next = 0, end = 1; next < end && end < queue.size(); ++next) {
    for (const int neighbour : neighbours[queue[next]]) {
      if (distances[neighbour] != unreachable) continue;
      distances[neighbour] = distances[queue[next]] + 1;
      queue[end++] = neighbour;
    }
  }
  return distances;
}

std::string Graph::name_of(int vertex) const {
  if (vertex >= nodes) return fmt::format("switch{}", vertex - nodes);
  return names.empty() ? std::to_string(vertex) : names[vertex];
}

Paths paths_among(const Graph& graph, int nodes) {
  int diameter = 0;
  std::uint64_t sum = 0;
  for (int source = 1; source < nodes; ++source) {
    const std::vector<Graph::Distance> distances = graph.distances_from(source);
    for (const int distance : std::span(distances).first(source)) {
      sum += distance;
      diameter = std::max(diameter, distance);
    }
  }
  return {diameter, 2.0 * static_cast<double>(sum) / nodes / (nodes - 1)};
}

Paths least_paths(int nodes, int degree) {
  int distance = 0;
  std::int64_t sum = 0;
  for (std::int64_t left = nodes - 1, level = degree; left > 0; left -= level, level *= degree - 1)
    sum += ++distance * std::min(level, left);
  return {distance, static_cast<double>(sum) / (nodes - 1)};
}

bool is_naturally_before(const std::string& one, const std::string& other) {
  return strverscmp(one.c_str(), other.c_str()) < 0;
}

}  // namespace tutti::tools
