#include "combination.hpp"

#include <ATen/ATen.h>

#include <bit>
#include <map>

namespace tutti::python {
namespace {

std::optional<Element> element_of(at::ScalarType type) {
  static const std::map<at::ScalarType, Element> elements = {{at::kFloat, Element::f32},
                                                             {at::kDouble, Element::f64},
                                                             {at::kHalf, Element::f16},
                                                             {at::kBFloat16, Element::bf16},
                                                             {at::kChar, Element::i8},
                                                             {at::kShort, Element::i16},
                                                             {at::kInt, Element::i32},
                                                             {at::kLong, Element::i64},
                                                             {at::kByte, Element::u8},
                                                             {at::kUInt16, Element::u16},
                                                             {at::kUInt32, Element::u32},
                                                             {at::kUInt64, Element::u64},
                                                             {at::kBool, Element::u8},
                                                             {at::kComplexFloat, Element::complex_f32},
                                                             {at::kComplexDouble, Element::complex_f64}};
  const auto found = elements.find(type);
  return found != elements.end() ? std::optional(found->second) : std::nullopt;
}

/// The sum of truth values is their `or`, as in PyTorch's own arithmetic.
std::optional<Operator> operator_of(c10d::ReduceOp::RedOpType op, at::ScalarType type) {
  using Op = c10d::ReduceOp;
  const bool is_truth = type == at::kBool;
  switch (op) {
    case Op::SUM:
      return is_truth ? Operator::max : Operator::sum;
    case Op::AVG:
      return is_truth ? std::nullopt : std::optional(Operator::sum);
    case Op::PREMUL_SUM:
      return at::isFloatingType(type) ? std::optional(Operator::sum) : std::nullopt;
    case Op::PRODUCT:
      return Operator::prod;
    case Op::MIN:
      return Operator::min;
    case Op::MAX:
      return Operator::max;
    case Op::BAND:
      return Operator::band;
    case Op::BOR:
      return Operator::bor;
    case Op::BXOR:
      return Operator::bxor;
    default:
      return std::nullopt;
  }
}

/// PREMUL_SUM is a sum of inputs that each rank has scaled as it likes.
std::uint16_t kind_of(c10d::ReduceOp::RedOpType op, Element element, bool is_truth) {
  const std::size_t type = is_truth ? element_count : static_cast<std::size_t>(element);
  const std::size_t number = op == c10d::ReduceOp::PREMUL_SUM ? c10d::ReduceOp::SUM : op;
  static_assert((c10d::ReduceOp::BXOR + 1) * (element_count + 1) <= 1 << Reduction::kind_bits);
  return static_cast<std::uint16_t>(number * (element_count + 1) + type);
}

}  // namespace

Combination::Combination(const c10d::ReduceOp& op, const at::Tensor& like, Simd simd, int ranks) {
  const std::optional<Element> element = element_of(like.scalar_type());
  const std::optional<Operator> chosen = operator_of(op.op_, like.scalar_type());
  const bool rounds_once = element == Element::f16 || element == Element::bf16;
  reduction_ = {.kernel = element && chosen ? find_reduce_kernel(*chosen, *element, simd) : nullptr,
                .element_bytes = static_cast<std::uint32_t>(like.element_size()),
                .order = rounds_once ? Order::one_pass : Order::any};
  TORCH_CHECK_VALUE(reduction_.kernel != nullptr, "this ReduceOp is not defined on ", like.scalar_type(), " tensors");
  reduction_.kind = kind_of(op.op_, *element, like.scalar_type() == at::kBool);
  if (op.op_ == c10d::ReduceOp::AVG) divisor_ = ranks;
  if (divisor_ > 1 && element == Element::f16) {
    // The inputs are scaled down first, since their sum may overflow where their mean does not. A power of two rounds
    // only values next to zero.
    const double shrunk = 1.0 / std::bit_ceil(static_cast<unsigned>(ranks));
    factor_ = at::scalar_tensor(shrunk, at::kDouble);
    divisor_ *= shrunk;
  }
  if (op.op_ != c10d::ReduceOp::PREMUL_SUM) return;
  const auto* given = dynamic_cast<const c10d::NCCLPreMulSumSupplement*>(op.supplement_.get());
  TORCH_CHECK_VALUE(given != nullptr, "PREMUL_SUM has no factor");
  factor_ = given->tensor_factor.defined() ? given->tensor_factor.reshape({})
                                           : at::scalar_tensor(given->double_factor, at::kDouble);
}

void Combination::finish(const at::Tensor& result) const {
  if (divisor_ == 1) return;
  at::isIntegralType(result.scalar_type(), false) ? result.div_(static_cast<int>(divisor_), "trunc")
                                                  : result.div_(divisor_);
}

}  // namespace tutti::python
