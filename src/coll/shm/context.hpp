#pragma once

#include <cstddef>
#include <vector>

#include "base/knobs.hpp"
#include "base/settings.hpp"
#include "coll/call.hpp"
#include "coll/shm/channel.hpp"
#include "coll/shm/tree_barrier.hpp"
#include "coll/shm/tree_peers.hpp"
#include "coll/shm/vote.hpp"
#include "kernels/copier.hpp"
#include "memory/peers.hpp"

namespace tutti {

/// The most ranks in a team: a step must hold a fragment descriptor and a cache line for each.
inline constexpr int max_team_size = 2048;

/// Where a team's ranks are, by their rank in it.
struct TeamTopology {
  std::vector<Place> places;
  std::vector<PeerMemory> peers;
  AddressRange visible_heap;
  bool oversubscribed = false;  ///< the same on all ranks
  bool wide = false;            ///< too many ranks for each to poll all; the same on all ranks
};

/// Copies data into the result buffer of one call.
struct Delivery {
  Copier* copier;  ///< null if the result fits in the cache

  void operator()(std::byte* to, const std::byte* from, std::size_t bytes) const {
    copier != nullptr ? copier->copy(to, from, bytes) : copy_bytes(to, from, bytes);
  }
};

/// What an algorithm works with: the channel, and scratch space that is reserved so that a call allocates nothing.
struct Context : TeamTopology {
  /// The first five are the channel's.
  Context(int rank, StagingPool& staging_pool, std::span<const ArenaIndex> segments, std::uint64_t first_call,
          Channel::Options options, const Settings& settings, TeamTopology topology);

  /// The bytes that one reader gets per step. The reader's message has `total_bytes` in units of `unit_bytes`, and a
  /// step carries different pieces for `readers` ranks.
  std::size_t piece_bytes(std::size_t total_bytes, std::size_t readers, std::size_t unit_bytes) const;

  /// What all pieces of a step may add up to. This leaves room for fragment descriptors and padding.
  static constexpr std::size_t most_step_bytes = StagingArea::step_bytes * 2 / 3;

  /// A `total_bytes` that asks for the largest pieces. Those are best where all ranks both send and receive, since no
  /// core then idles while the pipeline fills.
  static constexpr std::size_t any_length = SIZE_MAX;

  /// Copies outgoing data into this rank's staging buffer.
  [[gnu::always_inline]] void stage(std::byte* to, const Buffer& from, Span span) {
    if (!from.is_run()) return from.read(span.position, to, span.bytes);
    staging_copier.copy(to, shifted(from.data, span.position), span.bytes);
  }

  /// A contiguous view of a range of this rank's input: where it is, or else packed into the scratch space.
  [[gnu::always_inline]] const std::byte* view(const Buffer& input, Span span) {
    return input.view(span.position, span.bytes, input.is_run() ? nullptr : channel.scratch().packed_input);
  }

  /// True if data of this size will not stay in the cache, which it shares with an input and the program's other data.
  bool overflows_cache(std::size_t bytes) const { return bytes > places[channel.rank()].cache_bytes / 4; }

  /// A result that overflows the cache may be written with non-temporal stores.
  Delivery delivery(const Call& call) {
    return {overflows_cache(call.receive.total_bytes(channel.size())) ? &result_copier : nullptr};
  }

  Knobs knobs;  ///< of the current call
  Channel channel;
  TreePeers neighbours;
  TreeBarrier barrier;
  Vote vote;
  Copier staging_copier;
  Copier result_copier;
  std::size_t chunk_bytes;   ///< the setting; 0 is automatic
  std::size_t brake;         ///< the setting
  bool cma_refused = false;  ///< the same on all ranks
  std::vector<const void*> inputs;
  std::vector<int> sources;
  /// The length of the block that each source has sent in the last call of `staged` or `gated` that only moved data.
  std::vector<std::size_t> arrived_bytes;
  /// The coroutine frame of the running Task.
  alignas(line_bytes) std::byte frame[2 * kib];
};

}  // namespace tutti
