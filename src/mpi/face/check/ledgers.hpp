#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "check/journal.hpp"
#include "mpi/face/host.hpp"
#include "mpi/face/registry.hpp"

namespace tutti::mpi {

/// What the checker knows of a communicator. But for the atomics, the thread that is in a collective on it has it.
struct Ledger {
  check::Position position;
  check::Cell<check::Position>* shown = nullptr;
  int rank = 0;
  int size = 0;
  int remote_size = 0;  ///< 0 for an intracommunicator
  /// In the job, in rising order, of both groups if there are two.
  std::vector<int> members;
  bool is_checked = true;
  /// From an MPI_Comm_idup until all members know that all such have ended.
  bool shuns_nonblocking_votes = false;
  std::atomic<int> pending_idups = 0;
  std::atomic<const void*> occupant = nullptr;  ///< stands for a thread
  std::atomic<check::Site> occupants_call{};
  std::vector<check::Exchange> exchanges;  ///< of the current call

  [[gnu::always_inline]] void show() const {
    if (shown != nullptr) shown->store(position);
  }
};

/// The communicators that are checked: the predefined ones, and all within the job whose making the checker has seen.
/// Members mostly arrive at the same name for one without talking, from the call that made it. Thread-safe.
class Ledgers {
 public:
  Ledgers(check::JournalWriter& journal_writer, int job_rank);

  /// Null unless it is checked.
  [[gnu::always_inline]] const std::shared_ptr<Ledger>* find(MPI_Comm handle) {
    const std::shared_ptr<Ledger>* ledger = registry_.find(handle);
    return ledger != nullptr && (*ledger)->is_checked ? ledger : nullptr;
  }

  /// `origin` is the same for all members, and with them tells the communicator from all others. Without one they
  /// agree on a name, which is collective.
  void open(MPI_Comm handle, check::Site maker, std::optional<std::uint64_t> origin);

  /// Only the first call counts.
  void close(Ledger& ledger, check::Site ender);

  /// Closes all. The result adds up to 0 over the job if the members of every communicator have made the same calls.
  std::uint64_t close_all(check::Site ender);

 private:
  /// Empty if one is not of this job.
  std::vector<int> members_of(MPI_Comm handle, bool is_inter) const;
  std::uint64_t agree_on_origin(MPI_Comm handle, bool is_inter);

  check::JournalWriter& journal_writer_;
  int job_rank_;
  MPI_Group job_{};
  int keyval_ = 0;
  Registry<MPI_Comm, std::shared_ptr<Ledger>> registry_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Ledger>> open_;
  std::atomic<std::uint32_t> proposals_ = 0;
  std::uint64_t balance_ = 0;
};

}  // namespace tutti::mpi
