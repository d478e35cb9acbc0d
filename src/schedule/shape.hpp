#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tutti {

/// The nodes that differ in one digit of their number.
struct NodeLine {
  int length = 1;
  int stride = 1;

  int place_of(int node) const { return node / stride % length; }
  /// The node at that place on the line through `node`.
  int at(int place, int node) const { return node + (place - place_of(node)) * stride; }
};

/// What is known of a network's topology. A node's number has a digit for each side (dimension), and the first digit
/// changes fastest. The digits are its coordinates on a torus, or its place in a group, that group's place in the next
/// larger group, and so on.
class NetworkShape {
 public:
  enum class Kind : std::uint8_t { unknown, torus, groups };
  static constexpr int most_nodes = 1 << 16;

  NetworkShape() = default;
  NetworkShape(Kind kind, std::span<const int> sides);

  /// Reads "unknown", "torus:8x8x4" or "groups:16x32". Throws Error.
  static NetworkShape parse(std::string_view text);
  std::string print() const;

  Kind kind() const { return kind_; }
  int nodes() const { return nodes_; }
  std::span<const NodeLine> lines() const { return std::span(lines_).first(count_); }

  /// Sides of 1 are left out.
  void add_side(int length);

  /// The same numbering, with every side split into its prime factors.
  NetworkShape refined() const;

 private:
  Kind kind_ = Kind::unknown;
  int nodes_ = 1;
  int count_ = 0;
  std::array<NodeLine, 30> lines_{};
};

/// Reads "8x8x4". Throws Error unless these are numbers from 1 whose product is at most `most`.
std::vector<int> parse_sides(std::string_view text, int most);

/// A shape whose `count` sides are factors of `nodes`, as near to each other as can be, and the largest first.
NetworkShape even_sides(NetworkShape::Kind kind, int nodes, int count);

}  // namespace tutti
