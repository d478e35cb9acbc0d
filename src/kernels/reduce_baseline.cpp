// The kernels in plain C++: all of them for CPUs without a vector set, and for every CPU those of the wide and
// compound elements. Highway 1.0.3 has no SSE2 target, so the loops are shaped for the compiler to vectorize.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/reduce_operators.hpp"
#include "kernels/reduce_table.hpp"

namespace tutti::reduction {
namespace {

/// Reduces `Count` elements at a time from byte `at` for as long as they fit below `end`, and returns where it stopped.
template <Operator Op, class T, std::size_t Count>
std::size_t reduce_at(void* out, const void* const* inputs, std::size_t input_count, std::size_t at, std::size_t end) {
  constexpr std::size_t bytes = Format<T>::bytes;
  for (; end - at >= Count * bytes; at += Count * bytes) {
    typename Format<T>::Value values[Count];
    const auto* first = static_cast<const std::uint8_t*>(inputs[0]) + at;
    for (std::size_t i = 0; i < Count; ++i) values[i] = Format<T>::load(first + i * bytes);
    for (std::size_t input = 1; input < input_count; ++input) {
      const auto* next = static_cast<const std::uint8_t*>(inputs[input]) + at;
      // Unrolled before the vectorizer sees it, this loop would stay scalar.
#pragma GCC unroll 4
      for (std::size_t i = 0; i < Count; ++i) values[i] = combine<Op>(values[i], Format<T>::load(next + i * bytes));
    }
    for (std::size_t i = 0; i < Count; ++i)
      Format<T>::store(static_cast<std::uint8_t*>(out) + at + i * bytes, values[i]);
  }
  return at;
}

struct BaselineKernels {
  template <class T>
  static constexpr bool handles = true;

  template <Operator Op, class T>
  static void reduce(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements) {
    using Value = typename Format<T>::Value;
    const std::size_t end = elements * Format<T>::bytes;
    std::size_t at = 0;
    if constexpr (std::is_arithmetic_v<Value> && sizeof(Value) <= sizeof(std::uint64_t)) {
      at = reduce_at<Op, T, 64 / sizeof(Value)>(out, inputs, input_count, at, end);
    }
    reduce_at<Op, T, 1>(out, inputs, input_count, at, end);
  }
};

}  // namespace

constinit const KernelTable baseline_kernels = make_kernel_table<BaselineKernels>();

}  // namespace tutti::reduction
