#pragma once

#include <array>

#include "kernels/reduce.hpp"
#include "native/native.hpp"

namespace tutti::mpi {

/// The kernel for each Operator, or null.
using Kernels = std::array<ReduceKernel, operator_count>;

struct Arithmetic {
  Kernels kernels{};
  Element element = Element::u8;   ///< if it has any
  bool has_negative_true = false;  ///< a Fortran LOGICAL whose kernels give -1 for true, unlike those of its element
  /// A bit for each Operator with which every MPI gives Tutti's bits: among any ranks, and among two.
  std::array<std::uint16_t, 2> exact_operators{};
};

/// The Operator's number; `operator_count` for one of the program's; more for one that no collective takes.
[[gnu::always_inline]] inline std::size_t classify(OpHandle op) {
  for (std::size_t i = 0; i < abi.operators.size(); ++i) {
    if (abi.operators[i] == op) return i < operator_count ? i : operator_count + 1;
  }
  return op == OpHandle() ? operator_count + 1 : operator_count;
}

/// The kernels for the operators that the standard defines on a predefined type. What an MPI accepts beyond those is
/// left to it.
Arithmetic arithmetic_of(TypeHandle type, Combiner combiner, std::size_t bytes, Simd simd);

}  // namespace tutti::mpi
