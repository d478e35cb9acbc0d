#pragma once

#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "native/native.hpp"

// Messages of any length along a binomial tree over a private communicator. Both are collective, and use
// this tag.

namespace tutti::mpi {

inline constexpr int merging_tag = 2;

using Encoder = FunctionRef<std::vector<std::byte>(int peer)>;
using Absorber = FunctionRef<void(int peer, std::span<const std::byte>)>;

/// A rank absorbs what each child sends, which stands for the ranks that follow those which it has, and then sends to
/// its parent. So rank 0 ends with all.
void merge_up(CommHandle comm, Encoder encode, Absorber absorb);

/// A rank absorbs what its parent sends, and then sends to each child.
void spread_down(CommHandle comm, Encoder encode, Absorber absorb);

}  // namespace tutti::mpi
