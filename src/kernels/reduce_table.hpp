#pragma once

// Which kernel serves which operator and element. Each instruction set fills one table at compile time.

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "kernels/reduce.hpp"
#include "kernels/reduce_formats.hpp"

namespace tutti::reduction {

/// In the order of `Element`.
using ElementTypes =
    std::tuple<std::int8_t, std::int16_t, std::int32_t, std::int64_t, Int128, std::uint8_t, std::uint16_t,
               std::uint32_t, std::uint64_t, Float16, Bfloat16, float, double, long double, Float128, Complex<float>,
               Complex<double>, Complex<long double>, Complex<Float128>, Pair<std::int16_t, std::int32_t>,
               Pair<std::int32_t, std::int32_t>, Pair<std::int64_t, std::int32_t>, Pair<float, std::int32_t>,
               Pair<double, std::int32_t>, Pair<long double, std::int32_t>, Pair<float, float>, Pair<double, double>>;
static_assert(std::tuple_size_v<ElementTypes> == element_count);

template <std::size_t Index>
using ElementType = std::tuple_element_t<Index, ElementTypes>;

using KernelTable = std::array<ReduceKernel, operator_count * element_count>;

constexpr std::size_t table_index(Operator op, Element element) {
  return static_cast<std::size_t>(op) * element_count + static_cast<std::size_t>(element);
}

/// Has every kernel, and runs on any CPU.
extern const KernelTable baseline_kernels;
/// An entry is also null where vectors would not help. Only the tables of the architecture being built are defined.
extern const KernelTable avx2_kernels, avx512_kernels, neon_kernels;

template <class T>
constexpr bool mpi_defines(Operator op) {
  switch (op) {
    case Operator::sum:
    case Operator::prod:
      return !is_pair<T>;
    case Operator::min:
    case Operator::max:
      return Integer<T> || Real<T>;
    case Operator::minloc:
    case Operator::maxloc:
      return is_pair<T>;
    default:
      return Integer<T>;
  }
}

template <class T>
struct Unsigned : std::make_unsigned<T> {};
template <>
struct Unsigned<Int128> : std::type_identity<Uint128> {};

template <ReduceKernel RealSum>
void sum_complex(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements) {
  RealSum(out, inputs, input_count, 2 * elements);
}

template <class Kernels, Operator Op, class T>
constexpr ReduceKernel select_kernel() {
  if constexpr (is_complex<T> && Op == Operator::sum) {
    using Part = decltype(T::real);
    if constexpr (Kernels::template handles<Part>) return sum_complex<select_kernel<Kernels, Op, Part>()>;
  } else if constexpr (mpi_defines<T>(Op) && Kernels::template handles<T>) {
    // Only a comparison can tell a signed integer from an unsigned one.
    constexpr bool signless = Integer<T> && Op != Operator::min && Op != Operator::max;
    return Kernels::template reduce<Op,
                                    typename std::conditional_t<signless, Unsigned<T>, std::type_identity<T>>::type>;
  }
  return nullptr;
}

/// `Kernels` has the static members `handles<T>` and, for each T that it handles, `reduce<Op, T>`.
template <class Kernels>
constexpr KernelTable make_kernel_table() {
  return []<std::size_t... Index>(std::index_sequence<Index...>) {
    return KernelTable{
        select_kernel<Kernels, static_cast<Operator>(Index / element_count), ElementType<Index % element_count>>()...};
  }
  (std::make_index_sequence<operator_count * element_count>());
}

}  // namespace tutti::reduction
