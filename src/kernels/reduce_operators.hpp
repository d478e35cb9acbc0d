#pragma once

// What each operator does to two values. The vector versions in reduce_lanes.hpp give the same bits.

#include <bit>
#include <cstdint>
#include <type_traits>

#include "kernels/reduce.hpp"
#include "kernels/reduce_formats.hpp"

namespace tutti::reduction {

/// Sums and products take unsigned types only, so that they wrap.
template <Operator Op, Integer T>
TUTTI_EVERYWHERE T combine(T a, T b) {
  using Unpromoted = decltype(a + 0U);  // Left alone, 16-bit factors would become ints and overflow.
  if constexpr (Op == Operator::sum) return static_cast<T>(a + b);
  if constexpr (Op == Operator::prod) return static_cast<T>(Unpromoted{a} * b);
  if constexpr (Op == Operator::min) return b < a ? b : a;
  if constexpr (Op == Operator::max) return a < b ? b : a;
  if constexpr (Op == Operator::land) return (a != 0) & (b != 0);
  if constexpr (Op == Operator::lor) return (a | b) != 0;
  if constexpr (Op == Operator::lxor) return (a != 0) != (b != 0);
  if constexpr (Op == Operator::band) return a & b;
  if constexpr (Op == Operator::bor) return a | b;
  if constexpr (Op == Operator::bxor) return a ^ b;
}

/// IEEE 754's minimum: NaN if either is, and -0 below +0, so the order of the inputs does not matter.
template <Real T>
TUTTI_EVERYWHERE T minimum(T a, T b) {
  if constexpr (sizeof(T) <= sizeof(std::uint64_t)) {
    // Where neither is the lesser, the union of their bits is their common value, -0 or a NaN. This needs no branch.
    using Bits = std::conditional_t<sizeof(T) == sizeof(std::uint32_t), std::uint32_t, std::uint64_t>;
    const auto unless = [](bool greater, T value) { return std::bit_cast<Bits>(value) & (Bits{greater} - 1); };
    return std::bit_cast<T>(unless(b < a, a) | unless(a < b, b));
  } else {
    if (a == b) return __builtin_signbit(a) ? a : b;
    return is_nan(a) || a < b ? a : b;
  }
}

template <Operator Op, Real T>
TUTTI_EVERYWHERE T combine(T a, T b) {
  if constexpr (Op == Operator::sum) return a + b;
  if constexpr (Op == Operator::prod) return a * b;
  if constexpr (Op == Operator::min) return minimum(a, b);
  if constexpr (Op == Operator::max) return -minimum(-a, -b);
}

/// The product follows Fortran: unlike C's, it does not turn a NaN that came from an infinity back into one.
template <Operator Op, class Part>
Complex<Part> combine(const Complex<Part>& a, const Complex<Part>& b) {
  static_assert(Op == Operator::prod, "a complex sum is a real sum of twice the length");
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

/// A NaN beats every number. Between equal values, or two NaNs, the lower index wins.
template <Operator Op, class Value, class Index>
Pair<Value, Index> combine(const Pair<Value, Index>& a, const Pair<Value, Index>& b) {
  if (is_nan(a.value) != is_nan(b.value)) return is_nan(a.value) ? a : b;
  if (a.value < b.value) return Op == Operator::minloc ? a : b;
  if (b.value < a.value) return Op == Operator::minloc ? b : a;
  return b.index < a.index ? b : a;
}

}  // namespace tutti::reduction
