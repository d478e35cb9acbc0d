#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "check/journal.hpp"
#include "check/traffic.hpp"
#include "native/native.hpp"
#include "native/registry.hpp"
#include "progress/operation.hpp"

namespace tutti::mpi {

/// What the checker knows of a communicator, a window or a file. But for the atomics, the thread that is in a
/// collective on it has it.
struct CheckedComm {
  std::uint64_t id = 0;  ///< as in `position`, for any thread
  check::Position position;
  check::Cell<check::Position>* shown = nullptr;
  int rank = 0;
  int size = 0;
  int remote_size = 0;  ///< 0 for an intracommunicator
  /// In the job, in rising order, of both groups if there are two.
  std::vector<int> members;
  std::vector<int> peers;  ///< in the job, by the rank that a message names
  bool is_checked = true;
  /// From an MPI_Comm_idup until all members know that all such have ended.
  bool needs_blocking_votes = false;
  std::atomic<int> pending_idups = 0;
  std::atomic<const void*> occupant = nullptr;  ///< stands for a thread
  std::atomic<check::Site> occupants_call{};
  std::vector<progress::Operation*> pending_votes;  ///< under the progress lock
  std::vector<check::Exchange> exchanges;           ///< of the current call

  [[gnu::always_inline]] void publish() const {
    if (shown != nullptr) shown->store(position);
  }
};

/// What tells apart the communicators, windows and files that come from different collective calls.
inline std::uint64_t origin_of(const check::Record& call) {
  return check::combine(check::scramble(call.comm), call.number);
}

/// The communicators that are checked: the predefined ones, and all within the job whose making the checker has seen.
/// Members mostly arrive at the same name for one without talking, from the call that made it. Thread-safe.
class CheckedComms {
 public:
  CheckedComms(check::JournalWriter& journal_writer, check::Traffic& traffic, int job_rank);

  /// Null unless it is checked.
  [[gnu::always_inline]] const std::shared_ptr<CheckedComm>* find(CommHandle handle) {
    const std::shared_ptr<CheckedComm>* checked = registry_.find(handle);
    return checked != nullptr && (*checked)->is_checked ? checked : nullptr;
  }

  /// The same also while it is being freed.
  [[gnu::always_inline]] const std::shared_ptr<CheckedComm>* find_for_messages(CommHandle handle) {
    return registry_.find(handle);
  }

  /// For the window or file that the last call on `parent` has made.
  std::shared_ptr<CheckedComm> open_object(const CheckedComm& parent, check::Site maker);

  std::vector<int> job_ranks_of(GroupHandle group) const { return translate(group, job_); }

  /// `origin` is the same for all members, and with them tells the communicator from all others. Without one they
  /// agree on a name, which is collective.
  void open(CommHandle handle, check::Site maker, std::optional<std::uint64_t> origin);

  /// Only the first call counts.
  void close(CheckedComm& checked, check::Site ender);

  /// Closes all. The result adds up to 0 over the job if the members of every communicator have made the same calls.
  std::uint64_t close_all(check::Site ender);

 private:
  /// False if a member is not of this job.
  bool find_members(CheckedComm& checked, CommHandle handle, bool is_inter) const;
  void enter(const std::shared_ptr<CheckedComm>& checked, std::uint64_t id, check::Site maker);
  std::uint64_t agree_on_origin(CommHandle handle, bool is_inter);

  check::JournalWriter& journal_writer_;
  check::Traffic& traffic_;
  int job_rank_;
  GroupHandle job_{};
  int keyval_ = 0;
  Registry<CommHandle, std::shared_ptr<CheckedComm>> registry_;
  std::map<std::uint64_t, std::shared_ptr<CheckedComm>> open_;  ///< under the progress lock
  std::atomic<std::uint32_t> proposals_ = 0;
  std::uint64_t balance_ = 0;
};

}  // namespace tutti::mpi
