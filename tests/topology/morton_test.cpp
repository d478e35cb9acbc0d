#include "topology/morton.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

namespace tutti {
namespace {

TEST(Morton, StretchesCoverTheSquareOnceAndStayCompact) {
  for (const int side : {1, 2, 3, 7, 16, 61, 128, 200}) {
    std::set<std::pair<int, int>> covered;
    for (int index = 0; index < side; ++index) {
      const std::vector<Cell> cells = morton_stretch(side, index);
      ASSERT_EQ(cells.size(), side);
      std::set<int> rows;
      std::set<int> columns;
      for (const Cell cell : cells) {
        ASSERT_LT(std::max(cell.from, cell.to), side);
        covered.emplace(cell.from, cell.to);
        rows.insert(cell.from);
        columns.insert(cell.to);
      }
      EXPECT_LE(rows.size() + columns.size(), 5 * std::sqrt(side));
    }
    EXPECT_EQ(covered.size(), side * side);
  }
}

}  // namespace
}  // namespace tutti
