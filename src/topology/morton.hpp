#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tutti {

/// A block of an all-to-all exchange.
struct Cell {
  std::uint16_t from;
  std::uint16_t to;
};

/// The `index`-th of `side` equal sections of the Morton (Z-order) curve through a square of `side` by `side` cells. A
/// section touches a few times sqrt(`side`) rows and columns, where a row touches every column. Any side will do.
std::vector<Cell> morton_stretch(int side, int index);

}  // namespace tutti
