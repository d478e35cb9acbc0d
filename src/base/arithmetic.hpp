#pragma once

#include <cstddef>
#include <cstdint>

namespace tutti {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;
inline constexpr std::size_t line_bytes = 64;
/// Where staging buffers start within a page. A copy is slow if its target's offset in a page is just above its
/// source's, since loads then seem to depend on the stores before them (4K aliasing). Programs' long buffers mostly
/// start near the start of a page.
inline constexpr std::size_t staging_offset_bytes = 2 * kib;

constexpr std::size_t divide_up(std::size_t value, std::size_t by) { return (value + by - 1) / by; }
constexpr std::size_t round_up(std::size_t value, std::size_t unit) { return divide_up(value, unit) * unit; }
constexpr std::size_t round_down(std::size_t value, std::size_t unit) { return value / unit * unit; }

/// `base + bytes`, also where `base` is null, as MPI_BOTTOM is.
inline std::byte* shifted(const void* base, std::ptrdiff_t bytes) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) + bytes);
}

}  // namespace tutti
