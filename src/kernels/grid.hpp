#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "base/arithmetic.hpp"
#include "kernels/copy.hpp"

namespace tutti {

/// A layout of equal contiguous runs in up to three nested loops. It has no pointer, so another process can use it.
struct Grid {
  struct Loop {
    std::size_t count = 1;
    std::ptrdiff_t stride = 0;

    std::ptrdiff_t reach() const { return static_cast<std::ptrdiff_t>(count - 1) * stride; }
  };

  std::ptrdiff_t offset = 0;  ///< of the first run
  std::size_t run_bytes = 0;
  std::array<Loop, 3> loops;  ///< the innermost first

  /// The offsets between which all its bytes lie.
  std::ptrdiff_t begin() const {
    std::ptrdiff_t least = offset;
    for (const Loop& loop : loops) least += std::min<std::ptrdiff_t>(loop.reach(), 0);
    return least;
  }
  std::ptrdiff_t end() const {
    std::ptrdiff_t most = offset + static_cast<std::ptrdiff_t>(run_bytes);
    for (const Loop& loop : loops) most += std::max<std::ptrdiff_t>(loop.reach(), 0);
    return most;
  }
};

/// Iterates over the contiguous runs of a strided buffer, whose layout is a Grid.
class GridCursor {
 public:
  GridCursor(const Grid& grid, std::byte* base, std::size_t position)
      : grid_(grid), run_(shifted(base, grid.offset)), used_(position % grid.run_bytes) {
    std::size_t index = position / grid.run_bytes;
    for (std::size_t level = 0; index > 0; index /= grid.loops[level++].count) {
      indices_[level] = index % grid.loops[level].count;
      run_ = shifted(run_, static_cast<std::ptrdiff_t>(indices_[level]) * grid.loops[level].stride);
    }
  }

  /// What is left of the current run.
  std::byte* data() const { return shifted(run_, used_); }
  std::size_t bytes() const { return grid_.run_bytes - used_; }

  /// Advances by at most `bytes()`.
  void advance(std::size_t some) {
    if ((used_ += some) < grid_.run_bytes) return;
    used_ = 0;
    for (std::size_t level = 0; level < indices_.size(); ++level) {
      const Grid::Loop& loop = grid_.loops[level];
      indices_[level] = indices_[level] + 1 == loop.count ? 0 : indices_[level] + 1;
      run_ = shifted(run_, indices_[level] == 0 ? -loop.reach() : loop.stride);
      if (indices_[level] > 0) break;
    }
  }

 private:
  Grid grid_;
  std::byte* run_;
  std::size_t used_;
  std::array<std::size_t, 3> indices_{};
};

/// Copies straight from one layout to another.
inline void copy(GridCursor to, GridCursor from, std::size_t bytes) {
  while (bytes > 0) {
    const std::size_t some = std::min({bytes, to.bytes(), from.bytes()});
    std::byte* target = to.data();
    const std::byte* source = from.data();
    to.advance(some);
    from.advance(some);
    bytes -= some;
    if (bytes > 0) prefetch_run(from.data(), std::min(bytes, from.bytes()));
    copy_bytes(target, source, some);
  }
}

}  // namespace tutti
