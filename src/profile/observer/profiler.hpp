#pragma once

#include <deque>

#include "memory/segment.hpp"
#include "profile/activity.hpp"
#include "profile/compute_intervals.hpp"
#include "profile/job_files.hpp"
#include "profile/observer/checkpoints.hpp"
#include "profile/observer/communicators.hpp"
#include "profile/observer/observer.hpp"
#include "profile/trace.hpp"

namespace tutti::mpi {

/// One thread's part of the profiler. When the thread ends, the next new one takes it over.
struct ThreadProfile {
  const Signature* current_call = nullptr;  ///< the innermost
  profile::Ticks nested_time = 0;           ///< of calls from within that, such as an attribute callback's
  profile::Tally tally;
  profile::Activity activity;
  profile::TraceBuffer trace;
  std::unordered_map<int, profile::Flow> sent;  ///< by the receiver's rank in the job; it grows under the tally's mutex
  // Of the outermost call, for a job that ends within it. The entry is 0 between calls.
  std::atomic<profile::Ticks> open_entry = 0;
  std::atomic<Word> open_site = 0;
  std::atomic<Function> open_function{};
  profile::Ticks last_exit = 0;
  profile::ComputeIntervals* compute_intervals = nullptr;  ///< the rank's, which only its first thread keeps
  /// The ranks of the node with which it has started something that a later call completes.
  std::vector<bool> partners;
  bool has_any_partner = false;  ///< it has started a wildcard receive or a collective
  bool has_far_partners = false;
  bool is_taken = false;
};

/// The profiler's state in one process. Like the runtime, it is never destroyed.
struct Profiler {
  /// `shared` may be empty. `world` is its own copy of that.
  Profiler(std::optional<Segment> shared, CommHandle own_world, const NodeGroup& own_node, std::int64_t clock_offset,
           bool has_threads);

  ThreadProfile& take_thread_profile();
  void leave(ThreadProfile& thread);
  std::vector<const ThreadProfile*> all_threads();

  std::optional<Segment> memory;
  std::span<profile::ComputeIntervals> compute_intervals;  ///< by rank on the node; empty if they share no memory
  std::vector<int> job_ranks;                              ///< likewise
  CommHandle world;
  const NodeGroup& node;
  ProfiledComms comms;
  profile::JobFiles files;  ///< on rank 0
  profile::Profile job;     ///< what is known of it and of this rank from the start
  int size = 0;
  std::int64_t clock_offset;
  double cpu_wait_at_start = 0;
  std::atomic<int> most_threads = 1;
  std::optional<Checkpoints> checkpoints;
  profile::Moment start;
  /// Shorter compute intervals are not shown, and shorter calls are not searched for a late partner.
  profile::Ticks least_compute_interval = 0;
  profile::Ticks least_wait = 0;
  std::mutex mutex;
  std::deque<ThreadProfile> threads;
  /// What each start of a persistent request sends, by its operation or else its handle. Under the mutex.
  std::unordered_map<Word, std::vector<profile::Flow>> persistent_flows;
};

/// As in `profile::Entry`.
constexpr std::string_view kind_in_profile(const Signature& signature) {
  if (signature.is_collective()) return signature.mode == Mode::blocking ? "collective" : "start";
  if (signature.kind == Kind::message || signature.kind == Kind::probe) return "message";
  return signature.kind == Kind::completion ? "completion" : signature.kind == Kind::start ? "start" : "other";
}

/// This thread's.
ThreadProfile& own_thread_profile();

profile::Profile describe_job();

/// What this rank has recorded. Other threads may be in MPI only if it `is_partial`.
profile::Profile own_profile(Profiler& state, profile::Moment end, bool is_partial);
profile::Trace own_trace(const Profiler& state, profile::Moment end, int rank);

}  // namespace tutti::mpi
