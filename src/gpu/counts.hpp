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
  Count staged = 0;  ///< calls
  Count fed = 0;     ///< chunks that were staged while a collective ran
  Count pulled = 0;  ///< messages
  Count passed = 0;  ///< calls passed unchanged to a CUDA-aware MPI
  Count opened = 0;  ///< IPC handles
  Count moves = 0;
  Count launches = 0;  ///< of the kernel that ran those moves
};

}  // namespace tutti::gpu
