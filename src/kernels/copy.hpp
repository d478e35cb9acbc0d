#pragma once

#include <cstddef>
#include <cstring>

namespace tutti {

/// Copies between `width` and twice as many bytes, as a first and a last word that may overlap.
template <std::size_t width>
[[gnu::always_inline]] inline void copy_ends(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::byte first[width];
  std::byte last[width];
  std::memcpy(first, from, width);
  std::memcpy(last, from + bytes - width, width);
  std::memcpy(to, first, width);
  std::memcpy(to + bytes - width, last, width);
}

/// memmove, without the call for a few words. The pointers may be null if `bytes` is 0.
[[gnu::always_inline]] inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes >= 8 && bytes <= 16) return copy_ends<8>(to, from, bytes);
  if (bytes >= 4 && bytes < 8) return copy_ends<4>(to, from, bytes);
  if (bytes > 0) std::memmove(to, from, bytes);
}

}  // namespace tutti
