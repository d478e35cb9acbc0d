#include "kernels/copy.hpp"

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

}  // namespace tutti
