#pragma once

#include "group/group.hpp"

namespace tutti {

/// One of several allreduces, allgathers or reduce-scatters with equal blocks. Its buffers are runs, which overlap only
/// if it is in place.
struct Operation {
  Buffer input;
  Buffer output;
  Reduction reduction;
};

/// Runs them in order. Short ones that follow each other with the same reduction travel as one call, which depends on
/// their sizes alone.
void run_fused(Group& group, Collective collective, std::span<const Operation> operations, Patience patience);

}  // namespace tutti
