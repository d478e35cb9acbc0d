#pragma once

#include <mutex>
#include <set>
#include <unordered_map>

#include "mpi/face/communicators.hpp"
#include "profile/arrivals.hpp"

namespace tutti::mpi {

/// What the profiler knows of a communicator.
struct Watch {
  Communicator* communicator;
  int rank;
  int size;
  bool is_intra;
  Addresses addresses;
  bool is_on_node;  ///< false if in doubt
  // From its first blocking collective on.
  bool is_surveyed = false;
  bool may_huddle = false;
  bool spans_nodes = false;                   ///< the same on its ranks
  std::optional<profile::Arrivals> arrivals;  ///< empty if it has one rank, or some outside the job
  std::uint64_t name = 0;                     ///< the same on its ranks; 0 if it has none
  std::uint64_t history = 0;                  ///< a digest of its members and its batches
  std::int64_t clock_offset = 0;
};

/// The profiler's records of communicators, and the comparison of their ranks' arrivals. Thread-safe.
class Watches {
 public:
  /// `clock_offset` is the same on the ranks of a node. `world` is the profiler's own copy of it. `has_threads` holds
  /// on all ranks if threads may call MPI at once on any.
  Watches(Communicators& communicators, MPI_Comm world, MPI_Group node, int node_rank, std::int64_t clock_offset,
          bool has_threads);

  /// The host has called the error handler.
  struct InvalidHandle {};

  /// Throws InvalidHandle. Null if the handle is the null one, or if the communicator is being freed. It involves no
  /// other rank.
  [[gnu::always_inline]] Watch* find(MPI_Comm handle) {
    Watch* watch = registry_.find(handle);
    return watch != nullptr ? watch : admit(handle);
  }

  /// Enters a blocking collective that all ranks have made. If it is one that no rank leaves before all have come, they
  /// may compare their arrivals now: that makes no rank wait where it did not have to.
  [[gnu::always_inline]] void add(Watch& watch, MPI_Comm handle, const profile::Arrivals::Stay& stay, bool has_met,
                                  profile::Tally& tally) {
    if (!watch.is_surveyed) [[unlikely]]
      survey(watch, handle);
    if (!watch.arrivals) return;
    watch.arrivals->add(stay);
    // Between nodes a comparison takes several messages.
    if (has_met && watch.arrivals->calls() >= (watch.spans_nodes ? profile::Arrivals::most_calls : 256)) [[unlikely]]
      if (watch.may_huddle && compares_.load(std::memory_order_relaxed)) compare(watch, stay.exit - stay.entry, tally);
  }

  /// Compares all that is left, whichever ranks have freed which communicators. Collective over the world.
  void close(profile::Tally& tally);

 private:
  /// Calls of a communicator that is gone, or of any at the end.
  struct Remnant {
    profile::Arrivals arrivals;
    std::uint64_t name;
    bool spans_nodes;
  };

  Watch* admit(MPI_Comm handle);
  void survey(Watch& watch, MPI_Comm handle);
  void compare(Watch& watch, profile::Ticks last_call, profile::Tally& tally);
  void retire(MPI_Comm handle, bool has_room);

  Communicators& communicators_;
  MPI_Comm world_;
  MPI_Group job_{};
  MPI_Group node_;
  int node_rank_;
  std::int64_t clock_offset_;
  bool has_threads_;
  profile::Moment start_;
  double nanoseconds_per_tick_;
  Registry<MPI_Comm, Watch> registry_;
  std::atomic<bool> compares_ = true;  ///< until a rank has missed a comparison
  std::mutex mutex_;
  std::set<MPI_Comm> named_;
  std::unordered_map<std::uint64_t, std::uint64_t> namesakes_;  ///< communicators so far, by a digest of their members
  std::vector<Remnant> remnants_;
  std::size_t remnant_words_ = 0;
};

}  // namespace tutti::mpi
