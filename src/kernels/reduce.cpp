#include "kernels/reduce.hpp"

#include <array>
#include <utility>

#include "kernels/reduce_table.hpp"

namespace tutti {
namespace {

const reduction::KernelTable& kernels_of(Simd simd) {
  switch (simd) {
#if defined(__x86_64__)
    case Simd::avx2:
      return reduction::avx2_kernels;
    case Simd::avx512:
      return reduction::avx512_kernels;
#elif defined(__aarch64__)
    case Simd::neon:
      return reduction::neon_kernels;
#endif
    default:
      return reduction::baseline_kernels;
  }
}

template <std::size_t... Index>
constexpr std::array<std::uint8_t, element_count> list_element_bytes(std::index_sequence<Index...>) {
  return {reduction::Format<reduction::ElementType<Index>>::bytes...};
}

}  // namespace

ReduceKernel find_reduce_kernel(Operator op, Element element, Simd simd) {
  const std::size_t index = reduction::table_index(op, element);
  const ReduceKernel kernel = kernels_of(simd)[index];
  return kernel != nullptr ? kernel : reduction::baseline_kernels[index];
}

std::size_t element_bytes(Element element) {
  static constexpr auto bytes = list_element_bytes(std::make_index_sequence<element_count>());
  return bytes[static_cast<std::size_t>(element)];
}

}  // namespace tutti
