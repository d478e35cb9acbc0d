#pragma once

#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "mpi/face/host.hpp"

// Messages of any length among the ranks of a private communicator. Both are collective.

namespace tutti::mpi {

/// Up a binomial tree: a rank absorbs what stands for the ranks that follow those which it has, and then sends its
/// own on. So rank 0 ends with all, and no rank holds more than two at a time.
void merge_up(MPI_Comm comm, FunctionRef<std::vector<std::byte>()> encode,
              FunctionRef<void(std::span<const std::byte>)> absorb);

/// Rank 0's message.
std::vector<std::byte> spread_down(MPI_Comm comm, std::vector<std::byte> message);

}  // namespace tutti::mpi
