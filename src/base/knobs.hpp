#pragma once

#include <cstdint>

namespace tutti {

/// The parameters of an algorithm in one call, the same on all its ranks. Each is 0 unless a tuning has set it.
struct Knobs {
  std::uint32_t piece_bytes = 0;  ///< a chunk within a node, or a segment between nodes
  std::uint8_t radix = 0;         ///< of a tree
  std::uint8_t throttle = 0;      ///< ranks that access a root by CMA at once
  std::uint8_t leaders = 0;       ///< of a node

  friend bool operator==(const Knobs&, const Knobs&) = default;
};

/// Which of the knobs an algorithm heeds.
struct UsedKnobs {
  bool piece = false;
  bool radix = false;
  bool throttle = false;
  bool leaders = false;
};

}  // namespace tutti
