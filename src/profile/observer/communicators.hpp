#pragma once

#include <mutex>
#include <set>
#include <unordered_map>

#include "mpi/runtime/communicators.hpp"
#include "profile/arrivals.hpp"

namespace tutti::mpi {

/// What the profiler knows of a communicator.
struct ProfiledComm {
  Communicator* communicator;
  int rank;
  int size;
  bool is_intra;
  Addresses addresses;
  bool is_on_node;  ///< false if in doubt
  // From its first blocking collective on.
  bool knows_members = false;
  bool may_exchange = false;
  bool spans_nodes = false;                   ///< the same on its ranks
  std::optional<profile::Arrivals> arrivals;  ///< empty if it has one rank, or some outside the job
  std::uint64_t name = 0;                     ///< the same on its ranks; 0 if it has none
  std::uint64_t history = 0;                  ///< a digest of its members and its batches
  std::int64_t clock_offset = 0;
};

/// The profiler's records of communicators, and the comparison of their ranks' arrivals. Thread-safe.
class ProfiledComms {
 public:
  /// `clock_offset` is the same on the ranks of a node. `world` is the profiler's own copy of it. `has_threads` holds
  /// on all ranks if threads may call MPI at once on any.
  ProfiledComms(Communicators& communicators, CommHandle world, const NodeGroup& node, std::int64_t clock_offset,
                bool has_threads);

  /// Null for a communicator without a record of its own. It involves no other rank.
  [[gnu::always_inline]] ProfiledComm* find(CommHandle handle, Communicator& communicator) {
    if (communicator.is_shared) return nullptr;
    ProfiledComm* profiled = registry_.find(handle);
    return profiled != nullptr ? profiled : admit(handle, communicator);
  }

  /// Enters a blocking collective that all ranks have made. If it is one that no rank leaves before all have come, they
  /// may compare their arrivals now: that makes no rank wait where it did not have to.
  [[gnu::always_inline]] void add(ProfiledComm& profiled, CommHandle handle,
                                  const profile::Arrivals::Interval& interval, bool has_met, profile::Tally& tally) {
    if (!profiled.knows_members) [[unlikely]]
      survey(profiled, handle);
    if (!profiled.arrivals) return;
    profiled.arrivals->add(interval);
    // Between nodes a comparison takes several messages.
    if (has_met && profiled.arrivals->calls() >= (profiled.spans_nodes ? profile::Arrivals::most_calls : 256))
        [[unlikely]]
      if (profiled.may_exchange && compares_.load(std::memory_order_relaxed))
        compare(profiled, interval.exit - interval.entry, tally);
  }

  /// Compares all that is left, whichever ranks have freed which communicators. Collective over the world.
  void close(profile::Tally& tally);

 private:
  /// Calls of a communicator that is gone, or of any at the end.
  struct Leftover {
    profile::Arrivals arrivals;
    std::uint64_t name;
    bool spans_nodes;
  };

  ProfiledComm* admit(CommHandle handle, Communicator& communicator);
  void survey(ProfiledComm& profiled, CommHandle handle);
  void compare(ProfiledComm& profiled, profile::Ticks last_call, profile::Tally& tally);
  void retire(CommHandle handle, bool has_room);

  Communicators& communicators_;
  CommHandle world_;
  GroupHandle job_{};
  const NodeGroup& node_;
  std::int64_t clock_offset_;
  bool has_threads_;
  profile::Moment start_;
  double nanoseconds_per_tick_;
  Registry<CommHandle, ProfiledComm> registry_;
  std::atomic<bool> compares_ = true;  ///< until a rank has missed a comparison
  std::mutex mutex_;
  std::set<CommHandle> named_;
  std::unordered_map<std::uint64_t, std::uint64_t>
      counts_by_members_;  ///< communicators so far, by a digest of their members
  std::vector<Leftover> leftovers_;
  std::size_t leftover_words_ = 0;
};

}  // namespace tutti::mpi
