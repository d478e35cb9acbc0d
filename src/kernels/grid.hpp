#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace tutti {

/// A layout of equal runs in up to three nested loops. It holds no pointer, so another process can follow it.
struct Grid {
  struct Loop {
    std::size_t count = 1;
    std::ptrdiff_t stride = 0;
  };

  std::ptrdiff_t offset = 0;  ///< of the first run
  std::size_t run_bytes = 0;
  std::array<Loop, 3> loops;  ///< the innermost first

  /// The offsets between which all its bytes lie.
  std::ptrdiff_t begin() const {
    std::ptrdiff_t least = offset;
    for (const Loop& loop : loops) least += std::min<std::ptrdiff_t>(reach_of(loop), 0);
    return least;
  }
  std::ptrdiff_t end() const {
    std::ptrdiff_t most = offset + static_cast<std::ptrdiff_t>(run_bytes);
    for (const Loop& loop : loops) most += std::max<std::ptrdiff_t>(reach_of(loop), 0);
    return most;
  }

  /// Calls `visit(offset, position, bytes)` for each run, or part of one, in that stretch of the message.
  template <class Visit>
  void for_each_run(std::size_t position, std::size_t bytes, Visit visit) const {
    for (const std::size_t stop = position + bytes; position < stop;) {
      std::size_t index = position / run_bytes;
      const std::size_t skipped = position % run_bytes;
      std::ptrdiff_t at = offset + static_cast<std::ptrdiff_t>(skipped);
      for (std::size_t level = 0; index > 0; index /= loops[level++].count)
        at += static_cast<std::ptrdiff_t>(index % loops[level].count) * loops[level].stride;
      const std::size_t some = std::min(run_bytes - skipped, stop - position);
      visit(at, position, some);
      position += some;
    }
  }

 private:
  static std::ptrdiff_t reach_of(const Loop& loop) { return static_cast<std::ptrdiff_t>(loop.count - 1) * loop.stride; }
};

}  // namespace tutti
