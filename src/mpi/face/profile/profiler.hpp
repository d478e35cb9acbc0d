#pragma once

#include <deque>

#include "base/output_file.hpp"
#include "check/record.hpp"
#include "memory/segment.hpp"
#include "mpi/face/profile/hooks.hpp"
#include "mpi/face/profile/paths.hpp"
#include "mpi/face/profile/watches.hpp"
#include "profile/absences.hpp"

namespace tutti::mpi {

/// One thread's part of the profiler. When the thread ends, the next new one takes it over.
struct Desk {
  /// The call that the thread is in.
  struct Frame {
    std::uint64_t site = 0;     ///< 0 if there is none
    profile::Ticks nested = 0;  ///< the time of calls from within it, such as an error handler's
    std::uint16_t path = 0;     ///< its number, once that is noted
    bool is_untimed = false;
    std::optional<Function> lender;  ///< if it is a Fortran call, which may make the C one
  };

  Frame frame;
  profile::Tally tally;
  profile::Ticks last_exit = 0;
  profile::Absences* absences = nullptr;  ///< the rank's, which only its first desk keeps
  /// The ranks of the node with which it has started something that a later call completes.
  std::vector<bool> partners;
  bool has_any_partner = false;  ///< it has started a wildcard receive or a collective
  bool has_far_partners = false;
  std::vector<check::Exchange> exchanges;
  bool is_taken = false;
};

/// The profiler's state in one process. Like the runtime, it is never destroyed.
struct Profiler {
  /// `shared` may be empty. `world` is its own copy of that.
  Profiler(std::optional<Segment> shared, MPI_Comm own_world, MPI_Group own_node, std::int64_t clock_offset,
           bool has_threads);

  Desk& take_desk();
  void leave(Desk& desk);

  std::optional<Segment> memory;
  std::span<profile::Absences> absences;  ///< by rank on the node; empty if they share no memory
  std::vector<int> job_ranks;             ///< likewise
  MPI_Comm world;
  MPI_Group node;
  Watches watches;
  std::optional<OutputFile> file;  ///< on rank 0
  profile::Moment start;
  /// Shorter absences are not shown, and shorter calls are not searched for a late partner.
  profile::Ticks least_absence = 0;
  profile::Ticks least_wait = 0;
  std::mutex mutex;
  std::deque<Desk> desks;
};

/// This thread's.
Desk& own_desk();

/// What this rank has recorded. No other thread may be in MPI.
profile::Profile own_profile(const Profiler& state, profile::Moment end);

}  // namespace tutti::mpi
