#pragma once

#include <vector>

#include "gpu/kernels/place.hpp"
#include "kernels/buffer.hpp"

// Turns the engine's layouts into the Place and the table of parts that kernels follow.

namespace tutti::gpu {

/// The largest power of two that divides `bits`, up to the widest load.
constexpr std::uint16_t grain_of(std::uint64_t bits) {
  bits |= Place::widest_bytes;
  return static_cast<std::uint16_t>(bits & -bits);
}

/// Empty unless the buffer is so regular that it needs no table.
std::optional<Place> regular_place(const Buffer& buffer);

/// The parts of a layout's items, and all that is nested in them. A list of parts that occurs often is stored once.
struct Table {
  explicit Table(const Layout& layout);

  std::vector<Part> parts;
  std::uint16_t grain_bytes;
};

/// For a buffer whose layout has parts, and whose table lies at `parts`.
Place irregular_place(const Buffer& buffer, Address parts, std::uint16_t table_grain_bytes);

}  // namespace tutti::gpu
