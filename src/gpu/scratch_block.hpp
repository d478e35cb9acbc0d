#pragma once

#include <map>

#include "base/arithmetic.hpp"
#include "gpu/pool.hpp"

namespace tutti::gpu {

/// The one allocation of a context that other processes keep open, and that is therefore never freed. Packed copies
/// pass through it. It is allocated when first needed. Thread-safe.
class ScratchBlock {
 public:
  /// Each has its own part, so that pending messages never hold up a collective.
  enum class Use : bool { messages, collectives };

  static constexpr std::size_t part_bytes = 64 * mib;
  /// Its first bytes are for peers to try their links on.
  static constexpr std::size_t probe_bytes = 64 * kib;

  explicit ScratchBlock(Queue& queue) : queue_(queue) {}

  /// False if there is no room for it, or if the driver cannot share it.
  bool prepare();

  // These need `prepare` to have succeeded.
  Address base() const { return base_; }
  const Handle& handle() const { return handle_; }

  /// Null if there is no room.
  Block take(Use use, std::size_t bytes);

 private:
  Queue& queue_;
  std::mutex mutex_;
  Address base_ = 0;
  Handle handle_{};
  std::map<std::size_t, std::size_t> taken_;  ///< the ends of the ranges in use, by their starts
};

}  // namespace tutti::gpu
