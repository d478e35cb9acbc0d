#include "network/exports.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "markup.hpp"

namespace tutti::tools {
namespace {

std::string dot_name(const Graph& graph, int vertex) {
  std::string name = "\"";
  for (const char letter : graph.name_of(vertex)) name.append(letter == '\\' ? 2 : 1, letter);
  return name + '"';
}

/// The links from each vertex down to a node. Switches are numbered level by level.
std::vector<int> levels_of(const Graph& graph) {
  std::vector<int> levels(graph.vertices());
  for (int vertex = graph.nodes; vertex < graph.vertices(); ++vertex)
    levels[vertex] = 1 + levels[std::ranges::min(graph.neighbours[vertex])];
  return levels;
}

}  // namespace

std::string to_dot(const Graph& graph) {
  std::string dot = "graph network {\n";
  for (int vertex = 0; vertex < graph.vertices(); ++vertex)
    dot += fmt::format("  {}{};\n", dot_name(graph, vertex), vertex < graph.nodes ? "" : " [shape=box]");
  for (const auto& [one, other] : graph.edges())
    dot += fmt::format("  {} -- {};\n", dot_name(graph, one), dot_name(graph, other));
  return dot + "}\n";
}

std::string to_svg(const Graph& graph, std::string_view caption) {
  constexpr Point centre{400, 440};
  constexpr double radius = 330;
  const std::vector<int> levels = levels_of(graph);
  const auto on_circle = [&](int vertex, double further = 0) {
    const auto [first, end] = std::equal_range(levels.begin(), levels.end(), levels[vertex]);
    const double turns =
        (vertex - static_cast<double>(first - levels.begin()) + 0.5) / static_cast<double>(end - first);
    const double reach = radius * (1 - levels[vertex] / (levels.back() + 1.0)) + further;
    return Point{centre.x + reach * std::sin(2 * std::numbers::pi * turns),
                 centre.y - reach * std::cos(2 * std::numbers::pi * turns)};
  };
  std::string svg = text({centre.x, 30}, graph.title, {.size = 18, .colour = ink, .anchor = "middle", .bold = true}) +
                    text({centre.x, 52}, caption, {.size = 13, .anchor = "middle"});
  svg += fmt::format("<g stroke-opacity='{:.3f}'>\n", std::min(1.0, 12 / std::sqrt(static_cast<double>(graph.links))));
  for (const auto& [one, other] : graph.edges()) svg += line({on_circle(one), on_circle(other)}, tutti_colour, 1);
  svg += "</g>\n";
  for (int vertex = 0; vertex < graph.vertices(); ++vertex) {
    const auto [x, y] = on_circle(vertex);
    svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='{:.1f}' fill='{}'/>\n", x, y,
                       std::clamp(600.0 / graph.nodes, 0.5, 6.0), vertex < graph.nodes ? ink : host_colour);
    if (vertex >= graph.nodes || graph.nodes > 72) continue;
    const Point label = on_circle(vertex, graph.names.empty() ? 20 : 36);
    svg += text({label.x, label.y + 4}, graph.name_of(vertex), {.anchor = "middle"});
  }
  return picture({2 * centre.x, centre.y + centre.x}, graph.title, svg);
}

std::string to_platform(const Graph& graph, const Link& link) {
  const auto id = [&](int vertex) { return (vertex < graph.nodes ? "node-" : "") + escape(graph.name_of(vertex)); };
  std::string xml =
      "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"
      "<platform version='4.1'>\n<zone id='network' routing='DijkstraCache'>\n";
  for (int vertex = 0; vertex < graph.vertices(); ++vertex)
    xml += fmt::format(fmt::runtime(vertex < graph.nodes ? "  <host id='{}' speed='1Gf'/>\n" : "  <router id='{}'/>\n"),
                       id(vertex));
  const std::vector<std::pair<int, int>> edges = graph.edges();
  for (const auto& [one, other] : edges) {
    xml +=
        fmt::format("  <link id='link-{}-{}' bandwidth='{:.6g}Bps' latency='{:.6g}s' sharing_policy='SPLITDUPLEX'/>\n",
                    one, other, 1 / link.seconds_per_byte, link.latency_seconds);
  }
  for (const auto& [one, other] : edges) {
    xml += fmt::format("  <route src='{}' dst='{}'><link_ctn id='link-{}-{}' direction='UP'/></route>\n", id(one),
                       id(other), one, other);
  }
  return xml + "</zone>\n</platform>\n";
}

}  // namespace tutti::tools
