#pragma once

// How each element lies in memory, and the value that a reduction accumulates it in.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "kernels/everywhere.hpp"

namespace tutti::reduction {

using Int128 = __int128;
using Uint128 = unsigned __int128;
#if defined(__x86_64__)
using Float128 = __float128;
#else
using Float128 = long double;
static_assert(std::numeric_limits<Float128>::digits == 113, "this platform needs a type for IEEE binary128");
#endif

struct Float16;
struct Bfloat16;

template <class Part>
struct Complex {
  Part real;
  Part imaginary;
};

template <class Value, class Index>
struct Pair {
  Value value;
  Index index;
};

template <class T, class... Choices>
concept OneOf = (std::is_same_v<T, Choices> || ...);
template <class T>
concept Integer = std::is_integral_v<T> || OneOf<T, Int128, Uint128>;
template <class T>
concept Real = OneOf<T, Float16, Bfloat16, float, double, long double, Float128>;

template <class T>
inline constexpr bool is_complex = false;
template <class Part>
inline constexpr bool is_complex<Complex<Part>> = true;
template <class T>
inline constexpr bool is_pair = false;
template <class Value, class Index>
inline constexpr bool is_pair<Pair<Value, Index>> = true;

/// Every NaN is stored as this one. Which payload survives an addition depends on the order in which the compiler put
/// the operands, and the sign of a new NaN depends on the processor, so no other choice gives the same bits everywhere.
inline constexpr float canonical_nan = std::numeric_limits<float>::quiet_NaN();

template <class T>
TUTTI_EVERYWHERE bool is_nan(T value) {
  if constexpr (Integer<T>) {
    return false;
  } else {
    return __builtin_isnan(value);
  }
}

/// Loads and stores one element of type T, `bytes` long, at any alignment.
template <class T>
struct Format {
  using Value = T;
  static constexpr std::size_t bytes = sizeof(T);

  TUTTI_EVERYWHERE static T load(const std::uint8_t* from) {
    T value;
    std::memcpy(&value, from, bytes);
    return value;
  }

  TUTTI_EVERYWHERE static void store(std::uint8_t* to, T value) {
    if constexpr (Real<T>) value = is_nan(value) ? T{canonical_nan} : value;
    // The x87 format fills 10 bytes; the rest of the object holds whatever was on the stack.
    constexpr bool x87 = std::is_same_v<T, long double> && std::numeric_limits<long double>::digits == 64;
    constexpr std::size_t used_bytes = x87 ? 10 : bytes;
    std::memcpy(to, &value, used_bytes);
    if constexpr (x87) std::memset(to + used_bytes, 0, bytes - used_bytes);
  }
};

/// `bits` / 2^shift, rounded to nearest even.
TUTTI_EVERYWHERE inline std::uint32_t shift_right_rounding(std::uint32_t bits, std::uint32_t shift) {
  const std::uint32_t under_half = (1U << (shift - 1)) - 1;
  return (bits + under_half + ((bits >> shift) & 1)) >> shift;
}

template <>
struct Format<Bfloat16> {
  using Value = float;
  static constexpr std::size_t bytes = 2;

  TUTTI_EVERYWHERE static float load(const std::uint8_t* from) {
    return std::bit_cast<float>(std::uint32_t{Format<std::uint16_t>::load(from)} << 16);
  }

  TUTTI_EVERYWHERE static void store(std::uint8_t* to, float value) {
    const auto bits = std::bit_cast<std::uint32_t>(is_nan(value) ? +canonical_nan : value);
    Format<std::uint16_t>::store(to, static_cast<std::uint16_t>(shift_right_rounding(bits, 16)));
  }
};

/// Like the hardware's conversions, these do not depend on whether the program flushes subnormals to zero.
template <>
struct Format<Float16> {
  using Value = float;
  static constexpr std::size_t bytes = 2;

  TUTTI_EVERYWHERE static float load(const std::uint8_t* from) {
    const std::uint32_t bits = Format<std::uint16_t>::load(from);
    return std::bit_cast<float>((bits & 0x8000) << 16 | widen(bits & 0x7fff));
  }

  TUTTI_EVERYWHERE static void store(std::uint8_t* to, float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t half = is_nan(value) ? 0x7e00 : (bits >> 16 & 0x8000) | narrow(bits & 0x7fffffff);
    Format<std::uint16_t>::store(to, static_cast<std::uint16_t>(half));
  }

 private:
  static constexpr std::uint32_t bias_difference = 127 - 15;
  static constexpr std::uint32_t extra_fraction_bits = 23 - 10;
  static constexpr std::uint32_t smallest_normal = 0x0400;
  static constexpr std::uint32_t infinity = 0x7c00;

  TUTTI_EVERYWHERE static std::uint32_t widen(std::uint32_t magnitude) {
    if (magnitude < smallest_normal) return std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    const std::uint32_t exponent_increase = magnitude < infinity ? bias_difference : 255 - 31;
    return (magnitude << extra_fraction_bits) + (exponent_increase << 23);
  }

  TUTTI_EVERYWHERE static std::uint32_t narrow(std::uint32_t magnitude) {
    const std::uint32_t exponent = magnitude >> 23;
    if (exponent > bias_difference) {
      // A fraction that rounds up carries into the exponent, and from the largest one into infinity.
      return std::min(shift_right_rounding(magnitude - (bias_difference << 23), extra_fraction_bits), +infinity);
    }
    // A subnormal spells out the leading one, and loses a further bit for each step below the smallest normal.
    const std::uint32_t significand = (magnitude & 0x7fffff) | 0x800000;
    return shift_right_rounding(significand, std::min(extra_fraction_bits + 1 + bias_difference - exponent, 31U));
  }
};

/// Two fields with no padding between or after them.
template <class Whole, class First, class Second>
struct PackedFormat {
  using Value = Whole;
  static constexpr std::size_t bytes = sizeof(First) + sizeof(Second);

  static Whole load(const std::uint8_t* from) {
    return {Format<First>::load(from), Format<Second>::load(from + sizeof(First))};
  }

  static void store(std::uint8_t* to, const Whole& value) {
    const auto& [first, second] = value;
    Format<First>::store(to, first);
    Format<Second>::store(to + sizeof(First), second);
  }
};

template <class Part>
struct Format<Complex<Part>> : PackedFormat<Complex<Part>, Part, Part> {};
template <class Value, class Index>
struct Format<Pair<Value, Index>> : PackedFormat<Pair<Value, Index>, Value, Index> {};

}  // namespace tutti::reduction
