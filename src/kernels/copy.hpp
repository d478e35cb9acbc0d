#pragma once

#include <atomic>
#include <cstddef>
#include <cstring>

#include "kernels/simd.hpp"

namespace tutti {

/// Copies of at least a cache line between buffers that do not overlap.
struct CopyKernels {
  void (*cached)(std::byte* to, const std::byte* from, std::size_t bytes);
  /// Writes to memory, past the caches. The stores are ordered before any that follow.
  void (*streaming)(std::byte* to, const std::byte* from, std::size_t bytes);
};

extern const CopyKernels baseline_copies, avx2_copies, avx512_copies, neon_copies;

const CopyKernels& find_copy_kernels(Simd simd);

/// The kernels for a CPU whose string instructions write whole lines without fetching them, which then beats a loop.
const CopyKernels& with_string_copies(Simd simd);

/// The kernels that this process copies with.
inline constinit std::atomic<const CopyKernels*> copy_kernels = &baseline_copies;

inline void use_copy_kernels(Simd simd, bool has_fast_strings) {
  copy_kernels = has_fast_strings ? &with_string_copies(simd) : &find_copy_kernels(simd);
}

inline void prefetch_for_writing(const void* address) {
#if defined(__x86_64__)
  // __builtin_prefetch would prefetch for reading, unless the whole file were compiled for this instruction.
  asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
#else
  __builtin_prefetch(address, 1);
#endif
}

/// Prefetches the start of a run, which the processor's own prefetcher cannot predict.
inline void prefetch_run(const std::byte* data, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes && at < 512; at += 64) __builtin_prefetch(data + at);
}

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

/// memcpy, without the call for a few words. The pointers may be null if `bytes` is 0.
[[gnu::always_inline]] inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes >= 8 && bytes <= 16) return copy_ends<8>(to, from, bytes);
  if (bytes >= 4 && bytes < 8) return copy_ends<4>(to, from, bytes);
  if (bytes > 16 && bytes <= 32) return copy_ends<16>(to, from, bytes);
  if (bytes >= 64) return copy_kernels.load(std::memory_order_relaxed)->cached(to, from, bytes);
  if (bytes > 0) std::memmove(to, from, bytes);
}

}  // namespace tutti
