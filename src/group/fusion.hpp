#pragma once

#include "group/group.hpp"

namespace tutti {

/// One allreduce, allgather or reduce-scatter with equal blocks. Its buffers are contiguous, and overlap only if it is
/// in place.
struct Operation {
  Buffer input;
  Buffer output;
  Reduction reduction;
};

/// Runs the operations in order. Consecutive short ones with the same reduction are fused into one collective. Which
/// are fused depends only on their sizes and reductions, which all ranks share.
void run_fused(Group& group, Collective collective, std::span<const Operation> operations, Timeout timeout);

}  // namespace tutti
