#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/simd.hpp"

namespace tutti {

enum class Operator : std::uint8_t { sum, prod, min, max, land, lor, lxor, band, bor, bxor, minloc, maxloc };

inline constexpr std::size_t operator_count = static_cast<std::size_t>(Operator::maxloc) + 1;

inline constexpr std::array<std::string_view, operator_count> operator_names = {
    "MPI_SUM",  "MPI_PROD", "MPI_MIN", "MPI_MAX",  "MPI_LAND",   "MPI_LOR",
    "MPI_LXOR", "MPI_BAND", "MPI_BOR", "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC"};

/// What a kernel reduces. A pair is a value and an index packed with no padding, so `f64_i32` has 12 bytes.
enum class Element : std::uint8_t {
  i8,
  i16,
  i32,
  i64,
  i128,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64,
  long_double,
  f128,  ///< IEEE binary128, Fortran's REAL*16
  complex_f32,
  complex_f64,
  complex_long_double,
  complex_f128,
  i16_i32,
  i32_i32,
  i64_i32,
  f32_i32,
  f64_i32,
  long_double_i32,
  f32_f32,
  f64_f64,
};

inline constexpr std::size_t element_count = static_cast<std::size_t>(Element::f64_f64) + 1;

/// Sets out[i] = ((inputs[0][i] op inputs[1][i]) op inputs[2][i]) ... for i below `elements`.
/// There are at least two inputs. Nothing needs alignment, and `out` may be exactly one of the inputs.
using ReduceKernel = void (*)(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements);

/// The kernel for `simd`, which this CPU must support; null where MPI does not define the operator on the element.
ReduceKernel find_reduce_kernel(Operator op, Element element, Simd simd);

std::size_t element_bytes(Element element);

}  // namespace tutti
