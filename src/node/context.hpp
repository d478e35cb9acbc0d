#pragma once

#include <cstddef>
#include <vector>

#include "base/settings.hpp"
#include "node/channel.hpp"
#include "node/stager.hpp"

namespace tutti {

/// The most ranks in a team: a step must hold a label and a cache line for each.
inline constexpr int max_team_size = 2048;

/// What an algorithm works with: the channel, and scratch space that is reserved so that a call allocates nothing.
struct Context {
  Context(Channel&& team_channel, const Settings& settings, bool node_is_crowded);

  /// The bytes that one reader gets per step, when its message has `total_bytes` in units of `unit_bytes` and a step
  /// carries different pieces for `readers` ranks.
  std::size_t piece_bytes(std::size_t total_bytes, std::size_t readers, std::size_t unit_bytes) const;

  /// As `total_bytes`: where all ranks both send and receive, no core idles while a pipeline fills, and the largest
  /// pieces are best.
  static constexpr std::size_t any_length = SIZE_MAX;

  Channel channel;
  Stager stager;
  std::size_t chunk_bytes;  ///< the setting; 0 is automatic
  bool crowded;             ///< the same on all ranks
  std::vector<const void*> inputs;
  std::vector<int> sources;
  /// Holds the running Task.
  alignas(line_bytes) std::byte frame[2 * kib];
};

}  // namespace tutti
