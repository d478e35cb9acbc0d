#include "schedule/shape.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"

namespace tutti {
namespace {

/// The least that the largest of `count` factors of `nodes` can be.
int least_largest_factor(int nodes, int count) {
  if (count == 1) return nodes;
  int best = nodes;
  for (int factor = 2; factor < best && factor * factor <= nodes; ++factor) {
    if (nodes % factor != 0) continue;
    best = std::min({best, std::max(factor, least_largest_factor(nodes / factor, count - 1)),
                     std::max(nodes / factor, least_largest_factor(factor, count - 1))});
  }
  return best;
}

}  // namespace

NetworkShape::NetworkShape(Kind kind, std::span<const int> sides) : kind_(kind) {
  for (const int length : sides) add_side(length);
}

void NetworkShape::add_side(int length) {
  if (length == 1) return;
  lines_[count_++] = {length, nodes_};
  nodes_ *= length;
}

NetworkShape NetworkShape::parse(std::string_view text) {
  if (text == "unknown") return {};
  const std::size_t colon = text.find(':');
  const std::string_view name = text.substr(0, colon);
  if (colon == std::string_view::npos || (name != "torus" && name != "groups"))
    throw Error("network_shape cannot be '" + std::string(text) +
                "'; use unknown, or write it as torus:8x8x4 or groups:16x32");
  const NetworkShape shape(name == "torus" ? Kind::torus : Kind::groups,
                           parse_sides(text.substr(colon + 1), most_nodes));
  return shape.nodes() > 1 ? shape : NetworkShape();
}

std::string NetworkShape::print() const {
  if (kind_ == Kind::unknown) return "unknown";
  std::string text = kind_ == Kind::torus ? "torus" : "groups";
  for (const NodeLine& line : lines()) text.append(line.stride == 1 ? ":" : "x").append(std::to_string(line.length));
  return text;
}

NetworkShape NetworkShape::refined() const {
  NetworkShape fine(kind_, {});
  for (const NodeLine& line : lines()) {
    int rest = line.length;
    for (int factor = 2; factor * factor <= rest; ++factor) {
      for (; rest % factor == 0; rest /= factor) fine.add_side(factor);
    }
    fine.add_side(rest);
  }
  return fine;
}

std::vector<int> parse_sides(std::string_view text, int most) {
  std::vector<int> sides;
  std::int64_t product = 1;
  for (const char* next = text.begin();; ++next) {
    const auto [rest, error] = std::from_chars(next, text.end(), sides.emplace_back());
    product *= sides.back();
    if (error == std::errc::result_out_of_range || product > most)
      throw Error("'" + std::string(text) + "' is too large; use at most " + std::to_string(most) + " nodes");
    if (product < 1 || (rest != text.end() && *rest != 'x'))
      throw Error("'" + std::string(text) + "' is no size; use whole numbers from 1, with x between them");
    if ((next = rest) == text.end()) return sides;
  }
}

NetworkShape even_sides(NetworkShape::Kind kind, int nodes, int count) {
  NetworkShape shape(kind, {});
  for (; count > 0; --count) shape.add_side(least_largest_factor(nodes / shape.nodes(), count));
  return shape;
}

}  // namespace tutti
