#pragma once

#include "check/observer/messages.hpp"
#include "check/observer/objects.hpp"
#include "check/observer/observer.hpp"
#include "check/observer/threads.hpp"
#include "memory/segment.hpp"
#include "native/transport.hpp"

namespace tutti::mpi {

/// The checker's state in one process. Like the runtime, it is never destroyed.
struct CheckState {
  /// Collective over the world.
  CheckState(Segment journals, int rank, int size);

  Segment memory;
  ThreadRules threads;
  check::NodeJournals node_journals;
  check::JournalWriter journal_writer;
  CommHandle world = private_copy(abi.comm_world);
  CommHandle second_world = private_copy(abi.comm_world);  ///< for windows and files, and for the last exchanges
  NativeTransport transport{world, world};
  check::Checker checker;
  CheckedMessages messages;
  CheckedComms comms;
  CheckedObjects objects;
};

/// Makes `call` the one for whose members this thread now waits.
[[gnu::always_inline]] inline void begin_wait(ThreadState& thread, const CheckedComm& checked,
                                              const check::Record& call) {
  check_state->checker.release(thread.pending_wait);
  thread.pending_wait = {.call = &call, .members = checked.members, .blocks = true};
}

}  // namespace tutti::mpi
