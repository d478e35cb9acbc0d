#pragma once

#include <torch/csrc/distributed/c10d/Types.hpp>

#include "combination.hpp"
#include "kernels/buffer.hpp"

namespace tutti::python {

using Tensors = std::vector<at::Tensor>;

// These throw what Python sees as a ValueError, before anything is sent.

/// Dense tensors on the CPU.
void require_dense(at::TensorList tensors);
/// The only one of the list.
const at::Tensor& only(const Tensors& tensors);
/// `blocks` is a dense tensor of the same type with `count` times as many elements.
void require_blocks(const at::Tensor& blocks, std::int64_t count, const at::Tensor& block);
/// One dense tensor for each rank, of the type of `like`.
void require_row(const Tensors& row, int ranks, const at::Tensor& like);

/// The buffers of one call. A tensor whose elements do not lie in a row goes through a copy, as does an input that
/// overlaps a result. So results are named before inputs. It keeps all their memory alive.
class Staging {
 public:
  Buffer result(const at::Tensor& tensor);
  /// A result that is also read.
  Buffer in_place(const at::Tensor& tensor);
  /// It may be exactly `twin` without a copy.
  Buffer input(const at::Tensor& tensor, const Buffer& twin = {});
  /// The same for a reduction.
  Buffer input(const at::Tensor& tensor, const Combination& combination);

  std::vector<Buffer> results(const Tensors& tensors);
  std::vector<Buffer> inputs(const Tensors& tensors);

  /// Once the call has ended.
  void deliver() const;

 private:
  Buffer add_result(const at::Tensor& tensor, bool is_read);

  std::vector<std::pair<at::Tensor, at::Tensor>> results_;  ///< the program's, and where the call writes
  Tensors inputs_;
};

}  // namespace tutti::python
