#include "topology/morton.hpp"

namespace tutti {
namespace {

struct Rectangle {
  int from;
  int to;
  int height;
  int width;
};

/// Adds the rectangle's cells from its `skip`-th on, until there are `wanted`. It halves the longer side.
void walk(Rectangle area, int& skip, std::size_t wanted, std::vector<Cell>& cells) {
  const int size = area.height * area.width;
  if (cells.size() == wanted) return;
  if (skip >= size) {
    skip -= size;
  } else if (size == 1) {
    cells.push_back({static_cast<std::uint16_t>(area.from), static_cast<std::uint16_t>(area.to)});
  } else if (area.height >= area.width) {
    const int half = area.height / 2;
    walk({area.from, area.to, half, area.width}, skip, wanted, cells);
    walk({area.from + half, area.to, area.height - half, area.width}, skip, wanted, cells);
  } else {
    const int half = area.width / 2;
    walk({area.from, area.to, area.height, half}, skip, wanted, cells);
    walk({area.from, area.to + half, area.height, area.width - half}, skip, wanted, cells);
  }
}

}  // namespace

std::vector<Cell> morton_stretch(int side, int index) {
  std::vector<Cell> cells;
  cells.reserve(side);
  int skip = index * side;
  walk({0, 0, side, side}, skip, side, cells);
  return cells;
}

}  // namespace tutti
