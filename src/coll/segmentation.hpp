#pragma once

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/assert.hpp"
#include "kernels/buffer.hpp"
#include "schedule/catalogue.hpp"
#include "transport/executor.hpp"

namespace tutti {

/// How a call is cut into segments for the pipeline. A segment takes the same range, a piece, of every block.
struct Segmentation {
  struct Needs {
    std::size_t longest_bytes;
    std::size_t wanted_bytes;      ///< of a piece
    std::size_t scratch_per_byte;  ///< scratch bytes that each lane needs per byte of a piece
    std::size_t unit_bytes = 1;
    int most_lanes = Executor::most_lanes;
  };

  std::size_t longest_bytes;
  std::size_t piece_bytes;
  std::size_t segments;
  int lanes;  ///< segments that are in flight at once

  /// The segmentation that comes closest to `needs` within the budget. A piece has at least one unit, even beyond the
  /// budget.
  static Segmentation within(std::size_t budget_bytes, const Needs& needs) {
    const std::size_t affordable = budget_bytes / needs.scratch_per_byte;
    // It takes two lanes for the node and the network to overlap.
    std::size_t piece = std::min(round_up(needs.wanted_bytes, needs.unit_bytes), needs.longest_bytes);
    if (piece > (piece < needs.longest_bytes ? affordable / 2 : affordable))
      piece = round_down(affordable / 2, needs.unit_bytes);
    piece = std::max(piece, needs.unit_bytes);
    const std::size_t segments = divide_up(needs.longest_bytes, piece);
    const std::size_t lanes = std::min({affordable / piece, segments, static_cast<std::size_t>(needs.most_lanes)});
    return {needs.longest_bytes, piece, segments, std::max(narrow<int>(lanes), 1)};
  }

  /// A segment's range of a block, which is empty past the block's end.
  Span span(std::size_t segment, std::size_t block_bytes) const {
    return Span::piece(segment, piece_bytes, block_bytes);
  }
  Span span(std::size_t segment) const { return span(segment, longest_bytes); }
};

/// The piece of the longest block that cuts a row of `total_bytes` into segments of about `segment_bytes`.
constexpr std::size_t piece_of_row(std::size_t longest_bytes, std::size_t total_bytes, std::size_t segment_bytes) {
  return divide_up(longest_bytes, divide_up(total_bytes, segment_bytes));
}

}  // namespace tutti
