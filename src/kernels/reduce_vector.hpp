#pragma once

// The loops of the vector kernels, for the one Highway target that the including file has chosen.
//
// A step reduces all inputs into registers and only then stores, which is why `out` may be an input. Steps shrink
// towards the end of the buffer, down to single elements: masked loads cannot take data from pending stores, masked
// stores are slow on AMD, and a last vector that overlapped the one before would reduce an in-place result twice.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/reduce_lanes.hpp"
#include "kernels/reduce_table.hpp"

HWY_BEFORE_NAMESPACE();
namespace tutti::reduction::HWY_NAMESPACE {

struct Operands {
  void* out;
  const void* const* inputs;
  std::size_t input_count;
  std::size_t bytes;
};

template <class L, std::size_t... Index>
HWY_INLINE void reduce_step(const Operands& operands, std::size_t at, std::index_sequence<Index...>) {
  const auto* from = static_cast<const std::uint8_t*>(operands.inputs[0]) + at;
  typename L::Value values[] = {L::load(from + Index * L::bytes)...};
  std::size_t input = 1;
  do {
    from = static_cast<const std::uint8_t*>(operands.inputs[input]) + at;
    ((values[Index] = L::combine(values[Index], L::load(from + Index * L::bytes))), ...);
  } while (++input < operands.input_count);
  (L::store(static_cast<std::uint8_t*>(operands.out) + at + Index * L::bytes, values[Index]), ...);
}

/// Takes steps of `Unroll` times the lanes L from byte `at` for as long as they fit, and returns where it stopped.
template <class L, std::size_t Unroll = 1>
HWY_INLINE std::size_t reduce_at(const Operands& operands, std::size_t at) {
  for (; at + Unroll * L::bytes <= operands.bytes; at += Unroll * L::bytes) {
    reduce_step<L>(operands, at, std::make_index_sequence<Unroll>());
  }
  return at;
}

/// Reduces two inputs from the start. No store can alias the copies of their addresses, so those stay in registers.
template <class L, std::size_t Unroll = 1>
HWY_INLINE std::size_t reduce_two(const Operands& operands) {
  const void* const inputs[] = {operands.inputs[0], operands.inputs[1]};
  return reduce_at<L, Unroll>({.out = operands.out, .inputs = inputs, .input_count = 2, .bytes = operands.bytes}, 0);
}

struct VectorKernels {
  /// So few elements were probably just written one by one, and a load that spans several pending stores stalls.
  static constexpr std::size_t few_elements = 8;
  static constexpr std::size_t unroll = 4;

  template <class T>
  static constexpr bool handles = (Integer<T> || Real<T>)&&Format<T>::bytes <= sizeof(std::uint64_t);

  template <Operator Op, class T>
  static void reduce(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements) {
    const std::size_t bytes = elements * Format<T>::bytes;
    if (HWY_LIKELY(input_count == 2 && elements <= few_elements)) {
      reduce_two<OneLane<Op, T>>({.out = out, .inputs = inputs, .input_count = 2, .bytes = bytes});
    } else {
      reduce_many<Op, T>(out, inputs, input_count, bytes);
    }
  }

 private:
  /// Out of line, so that a few elements do not pay for its stack frame.
  template <Operator Op, class T>
  static HWY_NOINLINE void reduce_many(void* out, const void* const* inputs, std::size_t input_count,
                                       std::size_t bytes) {
    using Wide = Lanes<Op, T, HWY_MAX_BYTES>;
    const Operands operands = {.out = out, .inputs = inputs, .input_count = input_count, .bytes = bytes};
    std::size_t at = input_count == 2 ? reduce_two<Wide, unroll>(operands) : reduce_at<Wide, unroll>(operands, 0);
    at = reduce_at<Wide>(operands, at);
    if constexpr (HWY_MAX_BYTES > 16) at = reduce_at<Lanes<Op, T, 16>>(operands, at);
    reduce_at<OneLane<Op, T>>(operands, at);
  }
};

}  // namespace tutti::reduction::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
