#pragma once

// The copy kernels, for the one Highway target that the including file has chosen. They beat the C library's copy where
// one side is in another core's cache, for which its `rep movsb` is a poor choice.

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstdint>

#include "base/arithmetic.hpp"
#include "kernels/copy.hpp"

HWY_BEFORE_NAMESPACE();
namespace tutti::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

enum class Store : std::uint8_t { unaligned, aligned, streaming };

template <Store store>
HWY_INLINE void copy_line(std::byte* to, const std::byte* from) {
  const hn::ScalableTag<std::uint8_t> d;
  for (std::size_t at = 0; at < line_bytes; at += hn::Lanes(d)) {
    const auto value = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(from + at));
    auto* target = reinterpret_cast<std::uint8_t*>(to + at);
    if constexpr (store == Store::unaligned) hn::StoreU(value, d, target);
    if constexpr (store == Store::aligned) hn::Store(value, d, target);
    if constexpr (store == Store::streaming) hn::Stream(value, d, target);
  }
}

/// How far ahead of the copying cache lines are prefetched.
inline constexpr std::size_t lead_bytes = 8 * line_bytes;

/// Copies `lanes` ranges of whole cache lines side by side, and prefetches the target's lines for writing. A core's
/// prefetcher follows each range on its own, so more ranges keep more lines in flight from memory.
template <Store store, std::size_t lanes>
HWY_INLINE std::size_t copy_lanes(std::byte* to, const std::byte* from, std::size_t bytes) {
  const std::size_t lane_bytes = round_down(bytes / lanes, line_bytes);
  for (std::size_t at = 0; at < lane_bytes; at += line_bytes) {
    // Lines past the end may be in another core's use.
    const std::size_t lead = at + lead_bytes < lane_bytes ? lead_bytes : 0;
    for (std::size_t start = at; start < at + lanes * lane_bytes; start += lane_bytes) {
      if (lead > 0 && lanes > 1) __builtin_prefetch(from + start + lead, 0, 2);
      if (lead > 0 && store == Store::aligned) prefetch_for_writing(to + start + lead);
      copy_line<store>(to + start, from + start);
    }
  }
  return lanes * lane_bytes;
}

/// The target's whole cache lines are written aligned, and its unaligned ends by copies that overlap them.
template <Store store>
void copy_lines(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t at = -reinterpret_cast<std::uintptr_t>(to) % line_bytes;
  if (at > 0) copy_line<Store::unaligned>(to, from);
  // Several streams of stores past the cache can take ten times as long as one.
  if (store != Store::streaming && bytes > 96 * kib) at += copy_lanes<store, 4>(to + at, from + at, bytes - at);
  at += copy_lanes<store, 1>(to + at, from + at, bytes - at);
  if (at < bytes) copy_line<Store::unaligned>(to + bytes - line_bytes, from + bytes - line_bytes);
  if constexpr (store == Store::streaming) hwy::FlushStream();
}

inline constexpr CopyKernels vector_copies{copy_lines<Store::aligned>, copy_lines<Store::streaming>};

}  // namespace tutti::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
