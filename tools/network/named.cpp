#include "network/named.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "network/edge_list.hpp"

namespace tutti::tools {
namespace {

using Sides = std::vector<int>;
using ShapeKind = NetworkShape::Kind;

/// What follows a network's name.
struct Size {
  Sides sides;
  int taper = 1;

  int nodes() const { return NetworkShape(ShapeKind::groups, sides).nodes(); }
};

Sides sides_of(const NetworkShape& shape) {
  Sides sides;
  for (const NodeLine& line : shape.lines()) sides.push_back(line.length);
  return sides;
}

/// Of the first number from `nodes` on that has factors of about one size.
Sides near_sides(int nodes, int count) {
  for (;; ++nodes) {
    const NetworkShape shape = even_sides(ShapeKind::groups, nodes, count);
    if (shape.lines().front().length <= 1.6 * std::pow(nodes, 1.0 / count)) return sides_of(shape);
  }
}

Sides one_side(int nodes) { return {nodes}; }

Graph torus(const Size& size) {
  Graph graph(size.nodes());
  graph.shape = {ShapeKind::torus, size.sides};
  for (const NodeLine& line : graph.shape.lines()) {
    for (int node = 0; node < graph.nodes; ++node) {
      const int place = line.place_of(node);
      if (line.length > 2 || place == 0) graph.link(node, line.at((place + 1) % line.length, node));
    }
  }
  return graph;
}

Graph hypercube(const Size& size) {
  const auto nodes = static_cast<unsigned>(size.nodes());
  if (!std::has_single_bit(nodes))
    throw Error(
        fmt::format("it needs a power of two of nodes; use {} or {}", std::bit_floor(nodes), std::bit_ceil(nodes)));
  return torus({Sides(std::countr_zero(nodes), 2)});
}

/// Each side is a level of switches with that many links down, and as many up, or for the first `taper` times fewer.
Graph fat_tree(const Size& size) {
  if (size.sides.front() % size.taper != 0)
    throw Error(
        fmt::format("a switch of {} nodes cannot be tapered {} to 1; use a divisor", size.sides[0], size.taper));
  Graph graph(size.nodes());
  if (size.sides.size() > 1) graph.shape = {ShapeKind::groups, size.sides};
  int below = 0;
  int subtrees = graph.nodes;
  int tops = 1;  // of each subtree
  for (std::size_t level = 0; level < size.sides.size(); ++level) {
    const int down = size.sides[level];
    const int up = level == 0 ? 1 : size.sides[level - 1] / (level == 1 ? size.taper : 1);
    const int above = graph.add_switches(subtrees / down * tops * up);
    for (int vertex = 0; vertex < subtrees * tops; ++vertex) {
      const int first_parent = above + (vertex / tops / down * tops + vertex % tops) * up;
      for (int port = 0; port < up; ++port) graph.link(below + vertex, first_parent + port);
    }
    below = above;
    subtrees /= down;
    tops *= up;
  }
  return graph;
}

/// The routers of a group are all linked, and share one link to each other group. One with a single node is that node.
Graph dragonfly(const Size& size) {
  const int per_router = size.sides[0];
  const int routers = size.sides[1];
  const int groups = size.sides[2];
  Graph graph(size.nodes());
  graph.shape = {ShapeKind::groups, Sides{per_router * routers, groups}};
  const int first = per_router > 1 ? graph.add_switches(routers * groups) : 0;
  for (int node = 0; per_router > 1 && node < graph.nodes; ++node) graph.link(node, first + node / per_router);
  const auto gateway = [&](int from, int to) {
    return first + from * routers + (to - from - 1 + groups) % groups % routers;
  };
  for (int group = 0; group < groups; ++group) {
    for (int one = 0; one < routers; ++one) {
      for (int other = 0; other < one; ++other)
        graph.link(first + group * routers + one, first + group * routers + other);
    }
    for (int other = 0; other < group; ++other) graph.link(gateway(group, other), gateway(other, group));
  }
  return graph;
}

/// About as many groups as each has nodes, which gives every node its share of one link out.
Sides dragonfly_sides(int nodes) {
  const Sides two = near_sides(nodes, 2);
  const int routers = even_sides(ShapeKind::groups, two.front(), 2).lines().front().length;
  return {two.front() / routers, routers, two.size() > 1 ? two.back() : 1};
}

/// A ring in which node i also has a link of the length `chords[i % count]`.
Graph chorded_ring(int nodes, const Sides& chords) {
  Graph graph = torus({{nodes}});
  graph.shape = {};
  for (int node = 0; node < nodes; ++node) {
    if (const int other = (node + nodes + chords[node % chords.size()]) % nodes; node < other) graph.link(node, other);
  }
  return graph;
}

Graph wagner(const Size& size) {
  if (size.nodes() % 2 != 0 || size.nodes() < 4) throw Error("it needs an even number of nodes; use one from 4");
  return chorded_ring(size.nodes(), {size.nodes() / 2});
}

Graph bidiakis(const Size& /*size*/) { return chorded_ring(12, {6, 4, -4}); }

/// A square, each of whose corners has two neighbours on a ring of eight with its four long diagonals.
Graph chvatal(const Size& /*size*/) {
  Graph graph = wagner({{8}});
  graph.neighbours.resize(graph.nodes = 12);
  for (int corner = 0; corner < 4; ++corner) {
    graph.link(8 + corner, 8 + (corner + 1) % 4);
    graph.link(8 + corner, 2 * corner);
    graph.link(8 + corner, (2 * corner + 3) % 8);
  }
  return graph;
}

struct Design {
  std::string_view name;
  Graph (*build)(const Size&);
  std::string_view example;
  Sides (*sides_for)(int nodes) = one_side;  ///< null if there is only one size
  std::size_t least_sides = 1;
  std::size_t most_sides = 1;
  int usual_nodes = 0;
};

constexpr Design designs[] = {
    {"switch", fat_tree, "switch:16"},
    {"ring", torus, "ring:16"},
    {"torus", torus, "torus:8x8x4", [](int nodes) { return sides_of(even_sides(ShapeKind::torus, nodes, 3)); }, 1, 14},
    {"hypercube", hypercube, "hypercube:64"},
    {"fattree", fat_tree, "fattree:16x32 or, tapered 2 to 1, fattree:16x32:2",
     [](int nodes) { return near_sides(nodes, nodes > 1024 ? 3 : 2); }, 2, 4},
    {"dragonfly", dragonfly, "dragonfly:4x8x33, for the nodes of a router, the routers of a group, and the groups",
     dragonfly_sides, 3, 3},
    {"wagner", wagner, "wagner:16", one_side, 1, 1, 8},
    {"bidiakis", bidiakis, "bidiakis", nullptr},
    {"chvatal", chvatal, "chvatal", nullptr},
};

Size size_for(const Design& design, const std::string& text, int nodes) {
  const auto refuse = [&](std::string_view cause) {
    throw Error(fmt::format("{}; write it as {}", cause, design.example));
  };
  if (text.empty()) {
    if (design.sides_for == nullptr) return {};
    if (nodes == 0 && design.usual_nodes == 0)
      throw Error(fmt::format("it has no size; give --nodes, or write it as {}", design.example));
    return {design.sides_for(nodes != 0 ? nodes : design.usual_nodes)};
  }
  if (design.sides_for == nullptr) refuse("it has 12 nodes, and no other size");
  const std::size_t colon = text.find(':', 1);
  Size size{parse_sides(text.substr(1, colon - 1), Graph::most_nodes)};
  if (size.nodes() < 2) throw Error("it has one node; use 2 or more");
  if (size.sides.size() < design.least_sides || size.sides.size() > design.most_sides)
    refuse("its size has the wrong form");
  if (colon == std::string::npos) return size;
  const Sides taper = parse_sides(text.substr(colon + 1), Graph::most_nodes);
  if (design.name != "fattree" || taper.size() > 1) refuse("its size has the wrong form");
  return {size.sides, taper.front()};
}

std::string title_of(const Design& design, const Size& size) {
  std::string title(design.name);
  for (std::size_t i = 0; i < size.sides.size(); ++i) title += fmt::format("{}{}", i == 0 ? ':' : 'x', size.sides[i]);
  return size.taper > 1 ? fmt::format("{}:{}", title, size.taper) : title;
}

}  // namespace

Graph find_network(const std::string& name, int nodes) try {
  const std::size_t colon = std::min(name.find(':'), name.size());
  std::string kind = to_lower(name.substr(0, colon));
  if (kind == "chvátal") kind = "chvatal";
  if (kind == "fat-tree" || kind == "fat_tree" || kind == "fat tree") kind = "fattree";
  if (const Design* design = std::ranges::find(designs, kind, &Design::name); design != std::end(designs)) {
    const Size size = size_for(*design, to_lower(name.substr(colon)), nodes);
    Graph graph = design->build(size);
    graph.title = title_of(*design, size);
    return graph;
  }
  if (std::error_code ignored; !std::filesystem::exists(name, ignored)) {
    std::vector<std::string_view> names;
    for (const Design& design : designs) names.push_back(design.name);
    throw Error("there is no such file or network; name an edge list, or one of " + join(names, ", "));
  }
  Graph graph = read_edge_list(name);
  graph.title = name;
  return graph;
} catch (const Error& error) {
  throw Error(name + ": " + error.what());
}

}  // namespace tutti::tools
