#pragma once

#include <array>

#include "kernels/reduce.hpp"
#include "mpi/face/host.hpp"

namespace tutti::mpi {

/// The kernel for each Operator, or null.
using Kernels = std::array<ReduceKernel, operator_count>;

struct Arithmetic {
  Kernels kernels{};
  Element element = Element::u8;   ///< if it has any
  bool has_negative_true = false;  ///< a Fortran LOGICAL whose kernels give -1 for true, unlike those of its element
};

/// MPI's predefined operators and types, and which of them go together.
class Predefined {
 public:
  explicit Predefined(Simd simd);

  /// The Operator's number; `operator_count` for a user's; more for one that no collective takes.
  [[gnu::always_inline]] std::size_t classify(MPI_Op op) const {
    for (std::size_t i = 0; i < operators_.size(); ++i) {
      if (operators_[i] == op) return i < operator_count ? i : operator_count + 1;
    }
    return operator_count;
  }

  /// The kernels for the operators that the standard defines on a predefined type. What a host accepts beyond those is
  /// left to it.
  Arithmetic arithmetic_of(MPI_Datatype type, int combiner, std::size_t bytes) const;

 private:
  Simd simd_;
  std::array<MPI_Op, operator_count + 3> operators_;
};

}  // namespace tutti::mpi
