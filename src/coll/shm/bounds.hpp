#pragma once

#include <algorithm>
#include <cstdint>

#include "coll/call.hpp"

namespace tutti {

/// The address range that covers the contiguous blocks of one side of a call. `all_runs` is false if a block has gaps.
struct Bounds {
  std::uintptr_t begin = UINTPTR_MAX;
  std::uintptr_t end = 0;
  bool all_runs = true;

  Bounds(const Blocks& blocks, int ranks) {
    if (blocks.list != nullptr) {
      std::for_each(blocks.list, blocks.list + ranks, [&](const Buffer& block) { add(block); });
    } else {
      add(blocks.first);
      add(blocks.evenly(ranks - 1));
    }
  }

  bool meets(const Bounds& other) const { return begin < other.end && other.begin < end; }

 private:
  void add(const Buffer& block) {
    if (block.bytes == 0) return;
    all_runs &= block.is_run();
    if (!block.is_run()) return;
    begin = std::min(begin, reinterpret_cast<std::uintptr_t>(block.data));
    end = std::max(end, reinterpret_cast<std::uintptr_t>(block.data) + block.bytes);
  }
};

/// Whether the call's output may overwrite its input, other than in place. The standard forbids that, but programs pass
/// one buffer twice where their MPI happens to get it right.
inline bool is_tangled(const Call& call, const Bounds& send, const Bounds& receive) {
  const bool is_one_buffer = send.begin == receive.begin && call.send.stride == 0 && call.receive.stride == 0 &&
                             call.send.list == nullptr && call.receive.list == nullptr;  // as in a bcast
  return !call.in_place && !is_one_buffer && send.meets(receive);
}

}  // namespace tutti
