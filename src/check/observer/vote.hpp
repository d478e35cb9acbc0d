#pragma once

#include "check/observer/state.hpp"
#include "mpi/call/rewriting.hpp"

// A **vote** adds up the members' fingerprints of a call before it runs. It is the same exchange whatever the
// collective, so it matches even where the program's calls do not. If it fails, it does on all ranks, and they stop the
// job.

namespace tutti::mpi {

/// Votes on the communicator's last call, over the team if there is one, and returns once all members have made it.
void vote_now(CheckedComm& checked, CommHandle comm, Team* team);

/// A nonblocking call with its vote, for which it may not wait. The MPI drives both, and the program cannot complete
/// the call before the vote has passed.
class CheckedOperation final : public progress::Operation {
 public:
  /// Starts the vote on the communicator's last call, which has yet to run, and changes that call's arguments.
  CheckedOperation(std::shared_ptr<CheckedComm> checked, DecodedCall& call);

  /// Takes over the operation that the call has made. The `child` of an MPI_Comm_idup is checked once that has ended.
  void hold(progress::Owned<> inner, CommHandle child);

  bool test_as_orphan() override { return inner_->test_as_orphan() && test(); }

  const check::Record& call() const { return call_; }

 private:
  ~CheckedOperation() override { std::erase(checked_->pending_votes, this); }

  void begin() override {}
  bool advance() override;

  bool has_vote_passed();
  void show_wait(ThreadState& thread);

  std::shared_ptr<CheckedComm> checked_;
  Rewriting arguments_;
  check::Record call_;
  std::vector<check::Exchange> exchanges_;
  check::Fingerprint own_;
  check::Fingerprint sum_;
  check::PendingWait pending_wait_;
  bool has_vote_;
  RequestHandle vote_ = abi.null_request;
  progress::Owned<> inner_;
  CommHandle child_ = abi.null_comm;
};

}  // namespace tutti::mpi
