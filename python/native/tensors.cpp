#include "tensors.hpp"

#include <ATen/ATen.h>

#include <bit>
#include <map>

namespace tutti::python {
namespace {

bool is_row(const at::Tensor& tensor) { return tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg(); }

at::Tensor row_like(const at::Tensor& tensor) { return at::empty(tensor.sizes(), tensor.options()); }

/// Only a result is ever written through it.
Buffer bytes_of(const at::Tensor& row) { return {shifted(row.const_data_ptr(), 0), row.nbytes()}; }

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

}  // namespace

void require_dense(at::TensorList tensors) {
  for (const at::Tensor& tensor : tensors) {
    TORCH_CHECK_VALUE(tensor.is_cpu(), "tutti takes tensors on the CPU, not on ", tensor.device());
    TORCH_CHECK_VALUE(tensor.layout() == at::kStrided && !tensor.is_nested() && !tensor.is_quantized(),
                      "tutti takes dense tensors here; only all_reduce takes sparse ones");
  }
}

const at::Tensor& only(const Tensors& tensors) {
  TORCH_CHECK_VALUE(tensors.size() == 1, "tutti takes one tensor for each process, not ", tensors.size());
  require_dense(tensors);
  return tensors.front();
}

void require_blocks(const at::Tensor& blocks, std::int64_t count, const at::Tensor& block) {
  require_dense({blocks, block});
  TORCH_CHECK_VALUE(blocks.scalar_type() == block.scalar_type(), "the tensors have the types ", blocks.scalar_type(),
                    " and ", block.scalar_type(), "; give them one");
  TORCH_CHECK_VALUE(blocks.numel() == count * block.numel(), "a tensor has ", blocks.numel(), " elements where ", count,
                    " x ", block.numel(), " are needed");
}

void require_row(const Tensors& row, int ranks, const at::Tensor& like) {
  TORCH_CHECK_VALUE(std::ssize(row) == ranks, "a list has ", row.size(), " tensors for ", ranks, " ranks");
  require_dense(row);
  for (const at::Tensor& tensor : row) {
    TORCH_CHECK_VALUE(tensor.scalar_type() == like.scalar_type(), "the tensors have the types ", tensor.scalar_type(),
                      " and ", like.scalar_type(), "; give them one");
  }
}

Combination::Combination(const c10d::ReduceOp& op, const at::Tensor& like, Simd simd, int ranks) {
  const std::optional<Element> element = element_of(like.scalar_type());
  const std::optional<Operator> chosen = operator_of(op.op_, like.scalar_type());
  const bool rounds_once = element == Element::f16 || element == Element::bf16;
  reduction_ = {.kernel = element && chosen ? find_reduce_kernel(*chosen, *element, simd) : nullptr,
                .element_bytes = static_cast<std::uint32_t>(like.element_size()),
                .order = rounds_once ? Order::one_pass : Order::any};
  TORCH_CHECK_VALUE(reduction_.kernel != nullptr, "this ReduceOp is not defined on ", like.scalar_type(), " tensors");
  if (op.op_ == c10d::ReduceOp::AVG) divisor_ = ranks;
  if (divisor_ > 1 && element == Element::f16) {
    // Their sum may overflow where their mean does not. A power of two rounds only what is next to zero.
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

Buffer Staging::add_result(const at::Tensor& tensor, bool is_read) {
  const at::Tensor row = is_row(tensor) ? tensor : is_read ? row_like(tensor).copy_(tensor) : row_like(tensor);
  results_.emplace_back(tensor, row);
  return {static_cast<std::byte*>(row.mutable_data_ptr()), row.nbytes()};
}

Buffer Staging::result(const at::Tensor& tensor) { return add_result(tensor, false); }

Buffer Staging::in_place(const at::Tensor& tensor) { return add_result(tensor, true); }

Buffer Staging::input(const at::Tensor& tensor, const Buffer& twin) {
  const Buffer own = bytes_of(tensor);
  const auto overlaps = [&](const auto& result) {
    const Buffer other = bytes_of(result.second);
    return own.data < other.data + other.bytes && other.data < own.data + own.bytes;
  };
  const bool is_twin = own.data == twin.data && own.bytes == twin.bytes;
  if (is_row(tensor) && (is_twin || std::ranges::none_of(results_, overlaps)))
    return bytes_of(inputs_.emplace_back(tensor));
  return bytes_of(inputs_.emplace_back(row_like(tensor).copy_(tensor)));
}

Buffer Staging::input(const at::Tensor& tensor, const Combination& combination) {
  if (!combination.scales_inputs()) return input(tensor);
  return bytes_of(inputs_.emplace_back(row_like(tensor).copy_(tensor).mul_(combination.factor())));
}

std::vector<Buffer> Staging::results(const Tensors& tensors) {
  std::vector<Buffer> buffers(tensors.size());
  std::ranges::transform(tensors, buffers.begin(), [&](const at::Tensor& tensor) { return result(tensor); });
  return buffers;
}

std::vector<Buffer> Staging::inputs(const Tensors& tensors) {
  std::vector<Buffer> buffers(tensors.size());
  std::ranges::transform(tensors, buffers.begin(), [&](const at::Tensor& tensor) { return input(tensor); });
  return buffers;
}

void Staging::deliver() const {
  for (const auto& [tensor, row] : results_) {
    if (!tensor.is_same(row)) tensor.copy_(row);
  }
}

}  // namespace tutti::python
