#pragma once

#include "coll/select/team.hpp"
#include "mpi/face/check/checker.hpp"
#include "mpi/face/requests/request.hpp"

// A **vote** adds up the members' fingerprints before a collective runs. It is the same exchange whatever the
// collective, so it matches even where the program's calls do not. If it fails, it does on all ranks, and they stop the
// job.

namespace tutti::mpi {

/// Votes on the ledger's last call, over the team if there is one, and returns once all members have made it.
void vote_now(Ledger& ledger, MPI_Comm comm, Team* team);

/// The vote on a nonblocking call, which may not wait. The host drives it like the call itself, whose request the
/// program cannot complete before the vote has passed.
class DeferredVote final : public Probation {
 public:
  /// Starts the vote on the ledger's last call, which the host has yet to get.
  DeferredVote(std::shared_ptr<Ledger> ledger, MPI_Comm comm);

  /// Takes over the request that the host has made for the call.
  void hold(MPI_Request request) { request_ = request; }

  /// For MPI_Comm_idup: the child is checked once the request has ended.
  void expect_child(MPI_Comm child) { child_ = child; }

  bool advance(Outcome& outcome) override;

 private:
  /// Whether it has passed by now.
  bool poll();
  void keep_pending_wait(Visit& visit);

  std::shared_ptr<Ledger> ledger_;
  check::Record call_;
  std::vector<check::Exchange> exchanges_;
  check::Fingerprint own_;
  check::Fingerprint sum_;
  check::PendingWait pending_wait_;
  bool has_vote_;
  MPI_Request vote_ = host.null_request;
  MPI_Request request_ = host.null_request;
  MPI_Comm child_ = host.null_comm;
};

/// What tells apart the communicators that come from different collective calls.
inline std::uint64_t origin_of(const check::Record& call) {
  return check::combine(check::scramble(call.comm), call.number);
}

}  // namespace tutti::mpi
