#pragma once

#include "memory/segment.hpp"
#include "mpi/face/check/threads.hpp"
#include "mpi/face/network.hpp"

namespace tutti::mpi {

/// The checker's state in one process. Like the runtime, it is never destroyed.
struct Checker {
  /// Collective over the world.
  Checker(Segment journals, int rank, int size, bool may_lend_requests);

  Segment memory;
  bool lends_requests;  ///< else nonblocking calls have no vote
  ThreadRules threads;
  check::NodeJournals node_journals;
  check::JournalWriter journal_writer;
  MPI_Comm comm;  ///< a copy of the world
  HostNetwork transport{comm, comm};
  check::Checker checker;
  Ledgers ledgers;
};

/// Set while calls are checked.
inline constinit Checker* checker = nullptr;

/// Makes `call` the one for whose members this thread now waits.
[[gnu::always_inline]] inline void begin_pending_wait(Visit& visit, const Ledger& ledger, const check::Record& call) {
  checker->checker.release(visit.pending_wait);
  visit.pending_wait = {.call = &call, .members = ledger.members, .blocks = true};
}

}  // namespace tutti::mpi
