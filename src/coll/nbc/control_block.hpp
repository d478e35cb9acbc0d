#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "coll/nbc/admission.hpp"
#include "coll/nbc/call_header.hpp"
#include "coll/nbc/tree_node.hpp"
#include "memory/shared_heaps.hpp"

namespace tutti {

/// One rank's shared memory of a nonblocking engine. It lies in that rank's heap, and starts as zeros.
struct ControlBlock {
  static constexpr std::size_t first_table_bits = 5;

  /// Unless 0, the offset of a longer table of call headers that has replaced `first_table`, plus log2 of its length.
  alignas(line_bytes) std::atomic<std::uint64_t> table;
  /// How many peers have closed the nonblocking engine.
  std::atomic<std::uint32_t> departures;
  /// The latest call that the owner has started, and the latest for which it has read all that it needs.
  alignas(line_bytes) std::atomic<std::uint64_t> started;
  std::atomic<std::uint64_t> finished;
  /// All ranks use the log in rank 0's control block.
  alignas(line_bytes) Admission::Log admissions;
  std::array<CallHeader, std::size_t{1} << first_table_bits> first_table;
  TreeNode tree_node;
};

/// Allocates one rank's control blocks, frees those of closed nonblocking engines when no peer reads them any more, and
/// counts the memory of the rank's nonblocking engines. Thread-safe.
class ControlBlocks {
 public:
  /// Of a rank's teams. Each nonblocking engine may hold about a mebibyte beyond the cap that they share.
  static constexpr std::size_t most_teams = 512;

  explicit ControlBlocks(const SharedHeaps& shared_heaps, bool has_buffers_in_heap = true)
      : shared_heaps_(shared_heaps), is_usable_(shared_heaps.keep_reserve(has_buffers_in_heap)) {}

  /// Null if this rank cannot have nonblocking engines.
  ControlBlock* take();

  /// Takes back a control block that no rank has touched.
  void put_back(ControlBlock* control_block);

  /// Frees the control block and `blocks` once `peers` ranks have closed the nonblocking engine.
  void retire(ControlBlock* control_block, std::vector<void*> blocks, std::uint32_t peers);

  /// Sets memory aside for a persistent request, unless that would exceed the cap for all persistent requests.
  bool reserve(std::size_t bytes);
  void end_reservation(std::size_t bytes) { reserved_bytes_ -= bytes; }

  /// The memory in this rank's send copies of nonblocking calls.
  std::atomic<std::size_t> copied_bytes = 0;

 private:
  static constexpr std::size_t persistent_cap_bytes = 64 * mib;

  struct Retired {
    ControlBlock* control_block;
    std::vector<void*> blocks;
    std::uint32_t peers;
  };

  const SharedHeaps& shared_heaps_;
  bool is_usable_;
  std::mutex mutex_;
  std::vector<ControlBlock*> untouched_;
  std::vector<Retired> retired_;
  std::size_t next_sweep_ = 0;  ///< the length of `retired_` at which it is searched again
  std::atomic<std::size_t> reserved_bytes_ = 0;
};

}  // namespace tutti
