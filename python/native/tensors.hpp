#pragma once

#include <torch/csrc/distributed/c10d/Types.hpp>

#include "combination.hpp"
#include "kernels/buffer.hpp"

namespace tutti::python {

using Tensors = std::vector<at::Tensor>;

// These check arguments before anything is sent, and throw what Python sees as a ValueError.

/// Requires dense tensors on the CPU.
void require_dense(at::TensorList tensors);
/// Requires a list of one tensor, and returns that.
const at::Tensor& only(const Tensors& tensors);
/// Requires a dense tensor of the type of `block`, with `count` times as many elements.
void require_blocks(const at::Tensor& blocks, std::int64_t count, const at::Tensor& block);
/// Requires one dense tensor for each rank, of the type of `like`.
void require_list(const Tensors& row, int ranks, const at::Tensor& like);

/// The buffers of one call, whose memory it keeps alive. A tensor that is not contiguous goes through a copy, as does
/// an input that overlaps a result. So results must be added before inputs.
class Staging {
 public:
  Buffer result(const at::Tensor& tensor);
  /// A result that is also read.
  Buffer in_place(const at::Tensor& tensor);
  /// An input. It may coincide exactly with the result buffer `twin` without being copied.
  Buffer input(const at::Tensor& tensor, const Buffer& twin = {});
  /// An input of a reduction, scaled if the combination says so.
  Buffer input(const at::Tensor& tensor, const Combination& combination);

  std::vector<Buffer> results(const Tensors& tensors);
  std::vector<Buffer> inputs(const Tensors& tensors);

  /// Copies staged results into the program's tensors, once the call has completed.
  void deliver() const;

 private:
  Buffer add_result(const at::Tensor& tensor, bool is_read);

  std::vector<std::pair<at::Tensor, at::Tensor>> results_;  ///< the program's tensor, and the one that the call writes
  Tensors inputs_;
};

}  // namespace tutti::python
