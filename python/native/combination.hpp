#pragma once

#include <torch/csrc/distributed/c10d/Types.hpp>

#include "kernels/reduction.hpp"

namespace tutti::python {

/// What a ReduceOp does with one type of tensor.
class Combination {
 public:
  Combination(const c10d::ReduceOp& op, const at::Tensor& like, Simd simd, int ranks);

  const Reduction& reduction() const { return reduction_; }
  bool scales_inputs() const { return factor_.defined(); }
  const at::Tensor& factor() const { return factor_; }
  /// Turns a sum into a mean, if that is wanted.
  void finish(const at::Tensor& result) const;

 private:
  Reduction reduction_;
  at::Tensor factor_;
  double divisor_ = 1;
};

}  // namespace tutti::python
