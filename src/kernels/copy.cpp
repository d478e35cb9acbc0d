#include "kernels/copy.hpp"

#include <array>

namespace tutti {
namespace {

void library_copy(std::byte* to, const std::byte* from, std::size_t bytes) { std::memmove(to, from, bytes); }

}  // namespace

constinit const CopyKernels baseline_copies{library_copy, library_copy};

const CopyKernels& find_copy_kernels(Simd simd) {
  switch (simd) {
#if defined(__x86_64__)
    case Simd::avx2:
      return avx2_copies;
    case Simd::avx512:
      return avx512_copies;
#elif defined(__aarch64__)
    case Simd::neon:
      return neon_copies;
#endif
    default:
      return baseline_copies;
  }
}

const CopyKernels& with_string_copies(Simd simd) {
  static const auto all = [] {
    std::array<CopyKernels, simd_count> kernels{};
    for (std::size_t i = 0; i < simd_count; ++i)
      kernels[i] = {library_copy, find_copy_kernels(static_cast<Simd>(i)).streaming};
    return kernels;
  }();
  return all[static_cast<std::size_t>(simd)];
}

}  // namespace tutti
