#include "tensors.hpp"

#include <ATen/ATen.h>

namespace tutti::python {
namespace {

bool is_row(const at::Tensor& tensor) { return tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg(); }

at::Tensor row_like(const at::Tensor& tensor) { return at::empty(tensor.sizes(), tensor.options()); }

/// The bytes of a contiguous tensor. The const is cast away, but only results are written.
Buffer bytes_of(const at::Tensor& row) { return {shifted(row.const_data_ptr(), 0), row.nbytes()}; }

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

void require_list(const Tensors& row, int ranks, const at::Tensor& like) {
  TORCH_CHECK_VALUE(std::ssize(row) == ranks, "a list has ", row.size(), " tensors for ", ranks, " ranks");
  require_dense(row);
  for (const at::Tensor& tensor : row) {
    TORCH_CHECK_VALUE(tensor.scalar_type() == like.scalar_type(), "the tensors have the types ", tensor.scalar_type(),
                      " and ", like.scalar_type(), "; give them one");
  }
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
