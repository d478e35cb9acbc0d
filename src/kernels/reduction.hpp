#pragma once

#include "base/arithmetic.hpp"
#include "kernels/reduce.hpp"

namespace tutti {

/// A user-defined operator, which only the binding can apply.
class UserOperator {
 public:
  /// The contract of a ReduceKernel, except that the grouping may differ; the order of the inputs is kept.
  virtual void apply(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements) = 0;

  /// The same on all ranks.
  virtual bool commutes() const { return false; }

 protected:
  ~UserOperator() = default;
};

/// What an algorithm may do with the operands of a reduction.
enum class Order : std::uint8_t {
  one_pass,  ///< only reduce them all at once, in rank order, as partial results would be rounded
  ranks,     ///< also reduce neighbours first
  any,
};

/// How packed elements are combined.
struct Reduction {
  ReduceKernel kernel = nullptr;
  UserOperator* user = nullptr;  ///< used if there is no kernel
  std::uint32_t element_bytes = 1;
  Order order = Order::one_pass;
  std::uint16_t kind = 0;  ///< a number for the operator and the element, where a Group compares them among its ranks

  static constexpr int kind_bits = 9;

  /// For the few 64-bit words on which ranks agree.
  static Reduction of_words(Operator op) {
    return {.kernel = find_reduce_kernel(op, Element::u64, Simd::baseline),
            .element_bytes = sizeof(std::uint64_t),
            .order = Order::any};
  }

  bool commutes() const { return kernel != nullptr || user->commutes(); }

  /// `bytes` is under 4 GiB.
  [[gnu::always_inline]] void apply(void* out, const void* const* inputs, std::size_t input_count,
                                    std::size_t bytes) const {
    const std::size_t elements = static_cast<std::uint32_t>(bytes) / element_bytes;
    kernel != nullptr ? kernel(out, inputs, input_count, elements) : user->apply(out, inputs, input_count, elements);
  }
};

/// Vectors are cut between elements, and also between cache lines where that is possible.
inline std::size_t cutting_unit(const Reduction& reduction) {
  return line_bytes % reduction.element_bytes == 0 ? line_bytes : reduction.element_bytes;
}

}  // namespace tutti
