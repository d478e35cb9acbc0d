#pragma once

// The formats and operators on Highway's vectors, for the one target that the including file has chosen.

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/reduce_operators.hpp"

// Highway's macro switches the instruction set on for the functions defined below it, and for no others. With a
// compiler flag instead, the linker could hand baseline code an AVX copy of a shared inline function.
HWY_BEFORE_NAMESPACE();
namespace tutti::reduction::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class V>
HWY_INLINE V vector_minimum(V a, V b) {
  return hn::Or(hn::IfThenZeroElse(hn::Lt(b, a), a), hn::IfThenZeroElse(hn::Lt(a, b), b));
}

template <Operator Op, class D>
HWY_INLINE hn::Vec<D> combine_vectors(D d, hn::Vec<D> a, hn::Vec<D> b) {
  constexpr bool real = Real<hn::TFromD<D>>;
  const auto zero = hn::Zero(d);
  const auto one = hn::Set(d, 1);
  if constexpr (Op == Operator::sum) return hn::Add(a, b);
  if constexpr (Op == Operator::prod) return hn::Mul(a, b);
  if constexpr (Op == Operator::min && real) return vector_minimum(a, b);
  if constexpr (Op == Operator::max && real) return hn::Neg(vector_minimum(hn::Neg(a), hn::Neg(b)));
  if constexpr (Op == Operator::min && !real) return hn::Min(a, b);
  if constexpr (Op == Operator::max && !real) return hn::Max(a, b);
  if constexpr (Op == Operator::land) return hn::IfThenZeroElse(hn::Or(hn::Eq(a, zero), hn::Eq(b, zero)), one);
  if constexpr (Op == Operator::lor) return hn::IfThenZeroElse(hn::Eq(hn::Or(a, b), zero), one);
  if constexpr (Op == Operator::lxor) return hn::IfThenElseZero(hn::Xor(hn::Eq(a, zero), hn::Eq(b, zero)), one);
  if constexpr (Op == Operator::band) return hn::And(a, b);
  if constexpr (Op == Operator::bor) return hn::Or(a, b);
  if constexpr (Op == Operator::bxor) return hn::Xor(a, b);
}

// Memory is accessed as bytes, because Highway's unaligned loads and stores still expect a lane's own alignment.
template <class D>
HWY_INLINE hn::Vec<D> load_bytes(D d, const std::uint8_t* from) {
  return hn::BitCast(d, hn::LoadU(hn::Repartition<std::uint8_t, D>(), from));
}

template <class V>
HWY_INLINE void store_bytes(std::uint8_t* to, V vector) {
  const hn::Repartition<std::uint8_t, hn::DFromV<V>> d;
  hn::StoreU(hn::BitCast(d, vector), d, to);
}

/// As many elements as `VectorBytes` of accumulator hold.
template <Operator Op, class T, std::size_t VectorBytes>
struct Lanes {
  /// x86 has no multiplication of bytes.
  static constexpr bool byte_product = Op == Operator::prod && std::is_same_v<T, std::uint8_t>;
  using Lane = std::conditional_t<byte_product, std::uint16_t, typename Format<T>::Value>;
  using D = hn::FixedTag<Lane, VectorBytes / sizeof(Lane)>;
  using Value = hn::Vec<D>;
  static constexpr std::size_t bytes = VectorBytes / sizeof(Lane) * Format<T>::bytes;

  static HWY_INLINE Value load(const std::uint8_t* from) {
    if constexpr (byte_product) {
      return hn::PromoteTo(D(), load_bytes(hn::Rebind<std::uint8_t, D>(), from));
    } else if constexpr (std::is_same_v<T, Float16>) {
      return hn::PromoteTo(D(), load_bytes(hn::Rebind<hwy::float16_t, D>(), from));
    } else if constexpr (std::is_same_v<T, Bfloat16>) {
      const auto bits = hn::PromoteTo(hn::RebindToUnsigned<D>(), load_bytes(hn::Rebind<std::uint16_t, D>(), from));
      return hn::BitCast(D(), hn::ShiftLeft<16>(bits));
    } else {
      return load_bytes(D(), from);
    }
  }

  static HWY_INLINE Value combine(Value a, Value b) { return combine_vectors<Op>(D(), a, b); }

  static HWY_INLINE void store(std::uint8_t* to, Value value) {
    if constexpr (Real<T>) value = hn::IfThenElse(hn::IsNaN(value), hn::Set(D(), canonical_nan), value);
    if constexpr (byte_product) {
      store_low_halves<std::uint8_t>(to, hn::And(value, hn::Set(D(), 0xff)));
    } else if constexpr (std::is_same_v<T, Float16>) {
      store_bytes(to, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), value));
    } else if constexpr (std::is_same_v<T, Bfloat16>) {
      // Highway 1.0.3's own conversion truncates. This is shift_right_rounding by 16.
      const hn::RebindToUnsigned<D> d;
      const auto bits = hn::BitCast(d, value);
      const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1));
      store_low_halves<std::uint16_t>(to, hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(d, 0x7fff)), odd)));
    } else {
      store_bytes(to, value);
    }
  }

 private:
  /// The high halves must be zero, as the demotion saturates.
  template <class Half, class V>
  static HWY_INLINE void store_low_halves(std::uint8_t* to, V vector) {
    store_bytes(to, hn::DemoteTo(hn::Rebind<Half, D>(), hn::BitCast(hn::RebindToSigned<D>(), vector)));
  }
};

template <Operator Op, class T>
struct Scalar : Format<T> {
  using Value = typename Format<T>::Value;
  static HWY_INLINE Value combine(Value a, Value b) { return reduction::combine<Op>(a, b); }
};

/// One element. A real is quicker as a vector of one lane, where selecting and converting need no integer registers.
template <Operator Op, class T>
using OneLane = std::conditional_t<Real<T>, Lanes<Op, T, sizeof(typename Format<T>::Value)>, Scalar<Op, T>>;

}  // namespace tutti::reduction::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
