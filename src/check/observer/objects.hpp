#pragma once

#include "check/observer/threads.hpp"
#include "check/wait.hpp"
#include "mpi/call/decoded_call.hpp"

namespace tutti::mpi {

/// The windows and files that were made on checked communicators. A barrier before each blocking collective call on one
/// makes its wait a Stall. Thread-safe.
class CheckedObjects {
 public:
  /// After a call on `parent` that has made one.
  void open(const DecodedCall& call, const CheckedComm& parent, check::Site maker);

  /// Runs a call that has a window or a file.
  Result check(DecodedCall& call, ThreadState& thread);

  /// Enters the locks that this rank may hold, but for those that it waits for. The caller holds the progress lock.
  void add_held_locks(check::Wait& wait) const;

 private:
  struct Object {
    std::shared_ptr<CheckedComm> checked;
    // Of a window.
    std::vector<check::Need> posts;        ///< that its access epoch needs
    std::vector<check::Need> completions;  ///< that its exposure epoch needs
    /// An MPI may put off taking a lock until a flush.
    std::vector<check::Need> locks;
  };

  using Key = std::pair<Kind, Word>;

  static Result synchronize_actively(DecodedCall& call, ThreadState& thread, Object& window);
  static Result synchronize_passively(DecodedCall& call, ThreadState& thread, Object& window);

  std::map<Key, std::shared_ptr<Object>> objects_;  ///< under the progress lock
};

}  // namespace tutti::mpi
