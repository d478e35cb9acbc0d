#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/collective.hpp"

namespace tutti::gpu {

/// What the GPUs of one process have done.
struct Counts {
  using Count = std::atomic<std::uint64_t>;

  std::array<Count, collective_count> over_ipc{};
  Count staged = 0;        ///< calls
  Count sliced = 0;        ///< calls across nodes in which a node's GPUs have worked together
  Count fed = 0;           ///< chunks that were staged while a collective ran
  Count pulled = 0;        ///< messages
  Count passed = 0;        ///< calls passed unchanged to a CUDA-aware MPI
  Count queries = 0;       ///< of where a buffer lies
  Count staged_bytes = 0;  ///< between GPUs and pinned memory
  Count opened = 0;        ///< IPC handles
  Count moves = 0;
  Count launches = 0;  ///< of the kernel that ran those moves
};

}  // namespace tutti::gpu
