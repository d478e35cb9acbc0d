#pragma once

// A slow model of the reductions that shares no code with the kernels. Integers are worked in 128 bits, and the 16-bit
// floats are decoded and rounded by arithmetic rather than by moving bits.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "kernels/reduce.hpp"

namespace tutti::reference {

using Bytes = std::vector<std::uint8_t>;
using Wide = unsigned __int128;
#if defined(__x86_64__)
using Quad = __float128;
#else
using Quad = long double;
#endif

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

enum class Kind { signed_integer, unsigned_integer, real, complex, pair };

struct Type {
  Element element;
  const char* name;
  Kind kind;
  std::size_t bytes;
  Element first{};  ///< The fields of a complex number or a pair
  Element second{};
};

inline constexpr Type types[] = {
    {Element::i8, "i8", Kind::signed_integer, 1},
    {Element::i16, "i16", Kind::signed_integer, 2},
    {Element::i32, "i32", Kind::signed_integer, 4},
    {Element::i64, "i64", Kind::signed_integer, 8},
    {Element::i128, "i128", Kind::signed_integer, 16},
    {Element::u8, "u8", Kind::unsigned_integer, 1},
    {Element::u16, "u16", Kind::unsigned_integer, 2},
    {Element::u32, "u32", Kind::unsigned_integer, 4},
    {Element::u64, "u64", Kind::unsigned_integer, 8},
    {Element::f16, "f16", Kind::real, 2},
    {Element::bf16, "bf16", Kind::real, 2},
    {Element::f32, "f32", Kind::real, 4},
    {Element::f64, "f64", Kind::real, 8},
    {Element::long_double, "long_double", Kind::real, 16},
    {Element::f128, "f128", Kind::real, 16},
    {Element::complex_f32, "complex_f32", Kind::complex, 8, Element::f32, Element::f32},
    {Element::complex_f64, "complex_f64", Kind::complex, 16, Element::f64, Element::f64},
    {Element::complex_long_double, "complex_long_double", Kind::complex, 32, Element::long_double,
     Element::long_double},
    {Element::complex_f128, "complex_f128", Kind::complex, 32, Element::f128, Element::f128},
    {Element::i16_i32, "i16_i32", Kind::pair, 6, Element::i16, Element::i32},
    {Element::i32_i32, "i32_i32", Kind::pair, 8, Element::i32, Element::i32},
    {Element::i64_i32, "i64_i32", Kind::pair, 12, Element::i64, Element::i32},
    {Element::f32_i32, "f32_i32", Kind::pair, 8, Element::f32, Element::i32},
    {Element::f64_i32, "f64_i32", Kind::pair, 12, Element::f64, Element::i32},
    {Element::long_double_i32, "long_double_i32", Kind::pair, 20, Element::long_double, Element::i32},
    {Element::f32_f32, "f32_f32", Kind::pair, 8, Element::f32, Element::f32},
    {Element::f64_f64, "f64_f64", Kind::pair, 16, Element::f64, Element::f64},
};
static_assert(std::size(types) == element_count);

inline const Type& type_of(Element element) { return types[static_cast<std::size_t>(element)]; }

inline bool is_integer(const Type& type) {
  return type.kind == Kind::signed_integer || type.kind == Kind::unsigned_integer;
}

inline std::vector<Operator> operators_of(const Type& type) {
  using enum Operator;
  if (type.kind == Kind::pair) return {minloc, maxloc};
  if (type.kind == Kind::complex) return {sum, prod};
  if (type.kind == Kind::real) return {sum, prod, min, max};
  return {sum, prod, min, max, land, lor, lxor, band, bor, bxor};
}

struct HalfFormat {
  int fraction_bits;
  int bias;

  unsigned infinity_bits() const { return (2 * bias + 1) << fraction_bits; }

  double decode(unsigned bits) const {
    const unsigned magnitude = bits % 0x8000;
    if (magnitude > infinity_bits()) return nan;
    const int one = 1 << fraction_bits;
    const int exponent = magnitude / one;
    const double significand = magnitude % one + (exponent == 0 ? 0 : one);
    const double value = std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits);
    return std::copysign(magnitude == infinity_bits() ? infinity : value, bits < 0x8000 ? 1 : -1);
  }

  std::uint16_t encode(double value) const {
    if (std::isnan(value)) return infinity_bits() + (1 << (fraction_bits - 1));
    const double magnitude = std::min(std::abs(value), std::ldexp(2.0, bias));
    const int exponent = std::max(std::ilogb(magnitude), 1 - bias);
    const auto steps = static_cast<unsigned>(std::nearbyint(std::ldexp(magnitude, fraction_bits - exponent)));
    return (std::signbit(value) ? 0x8000 : 0) + ((exponent + bias - 1) << fraction_bits) + steps;
  }
};

inline HalfFormat half_format(Element element) {
  return element == Element::f16 ? HalfFormat{10, 15} : HalfFormat{7, 127};
}

template <class T>
T read(const std::uint8_t* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void append(Bytes& bytes, T value, std::size_t size = sizeof(T)) {
  bytes.resize(bytes.size() + size);
  std::memcpy(&bytes[bytes.size() - size], &value, size);
}

inline __int128 read_integer(const Type& type, const std::uint8_t* from) {
  const bool negative = type.kind == Kind::signed_integer && from[type.bytes - 1] >= 0x80;
  __int128 value = negative ? -1 : 0;
  std::memcpy(&value, from, type.bytes);
  return value;
}

/// Exact for every real, and for integers of up to 64 bits.
inline Quad read_number(Element element, const std::uint8_t* from) {
  if (is_integer(type_of(element))) return static_cast<Quad>(read_integer(type_of(element), from));
  if (element == Element::f32) return read<float>(from);
  if (element == Element::f64) return read<double>(from);
  if (element == Element::long_double) return read<long double>(from);
  if (element == Element::f128) return read<Quad>(from);
  return half_format(element).decode(read<std::uint16_t>(from));
}

/// Any NaN becomes the positive quiet one, and padding is zero.
inline void append_number(Bytes& bytes, Element element, Quad value) {
  const Type& type = type_of(element);
  if (__builtin_isnan(value)) value = nan;
  if (is_integer(type)) return append(bytes, static_cast<__int128>(value), type.bytes);
  if (element == Element::f32) return append(bytes, static_cast<float>(value));
  if (element == Element::f64) return append(bytes, static_cast<double>(value));
  if (type.bytes == 2) return append(bytes, half_format(element).encode(static_cast<double>(value)));
  if (element == Element::f128 || std::numeric_limits<long double>::digits != 64) return append(bytes, value);
  append(bytes, static_cast<long double>(value), 10);
  bytes.resize(bytes.size() + 6);
}

inline __int128 apply_to_integers(Operator op, __int128 a, __int128 b) {
  if (op == Operator::sum) return static_cast<Wide>(a) + static_cast<Wide>(b);
  if (op == Operator::prod) return static_cast<Wide>(a) * static_cast<Wide>(b);
  if (op == Operator::min) return std::min(a, b);
  if (op == Operator::max) return std::max(a, b);
  if (op == Operator::land) return a && b;
  if (op == Operator::lor) return a || b;
  if (op == Operator::lxor) return !a != !b;
  if (op == Operator::band) return a & b;
  return op == Operator::bor ? a | b : a ^ b;
}

inline Quad apply_to_reals(Operator op, Element element, Quad a, Quad b) {
  if (__builtin_isnan(a) || __builtin_isnan(b)) return nan;
  if (op == Operator::min || op == Operator::max) {
    const bool a_is_less = a == 0 && b == 0 ? 1 / a < 1 / b : a < b;
    return a_is_less == (op == Operator::min) ? a : b;
  }
  const auto apply = [op](auto x, auto y) -> Quad { return op == Operator::sum ? x + y : x * y; };
  if (element == Element::f128) return apply(a, b);
  if (element == Element::long_double) return apply(static_cast<long double>(a), static_cast<long double>(b));
  if (element == Element::f64) return apply(static_cast<double>(a), static_cast<double>(b));
  return apply(static_cast<float>(a), static_cast<float>(b));
}

struct Fields {
  Quad first;
  Quad second;
};

inline Fields apply_to_fields(Operator op, const Type& type, Fields a, Fields b) {
  if (type.kind == Kind::pair) {
    const auto goodness = [op](Quad value) { return op == Operator::maxloc ? value : -value; };
    const bool a_nan = __builtin_isnan(a.first), b_nan = __builtin_isnan(b.first);
    if ((a_nan && b_nan) || a.first == b.first) return a.second <= b.second ? a : b;
    return a_nan || goodness(a.first) > goodness(b.first) ? a : b;
  }
  const auto add = [&](Quad x, Quad y) { return apply_to_reals(Operator::sum, type.first, x, y); };
  const auto times = [&](Quad x, Quad y) { return apply_to_reals(Operator::prod, type.first, x, y); };
  if (op == Operator::sum) return {add(a.first, b.first), add(a.second, b.second)};
  return {add(times(a.first, b.first), -times(a.second, b.second)),
          add(times(a.first, b.second), times(a.second, b.first))};
}

inline Bytes reduce(Operator op, const Type& type, const std::vector<Bytes>& inputs) {
  Bytes out;
  for (std::size_t at = 0; at < inputs[0].size(); at += type.bytes) {
    const auto reduce = [&](auto get, auto apply) {
      auto value = get(&inputs[0][at]);
      for (std::size_t i = 1; i < inputs.size(); ++i) value = apply(value, get(&inputs[i][at]));
      return value;
    };
    if (is_integer(type)) {
      const auto get = [&](const std::uint8_t* from) { return read_integer(type, from); };
      append(out, reduce(get, [&](__int128 a, __int128 b) { return apply_to_integers(op, a, b); }), type.bytes);
    } else if (type.kind == Kind::real) {
      const auto get = [&](const std::uint8_t* from) { return read_number(type.element, from); };
      append_number(out, type.element,
                    reduce(get, [&](Quad a, Quad b) { return apply_to_reals(op, type.element, a, b); }));
    } else {
      const auto get = [&](const std::uint8_t* from) {
        return Fields{read_number(type.first, from), read_number(type.second, from + type_of(type.first).bytes)};
      };
      const Fields result = reduce(get, [&](Fields a, Fields b) { return apply_to_fields(op, type, a, b); });
      append_number(out, type.first, result.first);
      append_number(out, type.second, result.second);
    }
  }
  return out;
}

}  // namespace tutti::reference
