#include "mpi/face/check/vote.hpp"

#include "mpi/face/requests/completion.hpp"
#include "mpi/face/runtime.hpp"

namespace tutti::mpi {
namespace {

using check::Fingerprint;

/// A sum on an intercommunicator is over the other group, so only equal values can be compared.
Fingerprint fingerprint_of(const Ledger& ledger) {
  Fingerprint made;
  if (ledger.remote_size == 0) made = Fingerprint(ledger.position.last, ledger.exchanges, ledger.rank, ledger.size);
  made.chain = ledger.position.last.chain;
  return made;
}

void count_votes(const Ledger& ledger, const check::Record& call, std::span<const check::Exchange> exchanges,
                 const Fingerprint& own, const Fingerprint& sum) {
  if (sum.confirms(own, ledger.remote_size != 0 ? ledger.remote_size : ledger.size) && call.is_consistent()) [[likely]]
    return;
  checker->journal_writer.record_failure(call, ledger.rank, exchanges);
  checker->checker.stop_job(call, sum.chain == own.chain * ledger.size
                                      ? "what the ranks send in a collective call is not what they expect"
                                      : "ranks disagree on a collective call");
}

MPI_Request start_vote(const Fingerprint& own, Fingerprint& sum, MPI_Comm comm) {
  static const MPI_Datatype word = MPI_UINT64_T;
  static const MPI_Op add = MPI_SUM;
  MPI_Request request = host.null_request;
  require(host.Iallreduce(&own, &sum, Fingerprint::words, word, add, comm, &request), "MPI_Iallreduce");
  return request;
}

}  // namespace

void vote_now(Ledger& ledger, MPI_Comm comm, Team* team) {
  Fingerprint own = fingerprint_of(ledger);
  own.hands = ledger.pending_idups.load(std::memory_order_relaxed) > 0;
  Fingerprint sum = own;
  if (team != nullptr) {
    team->add_up({&own.chain, Fingerprint::words}, {&sum.chain, Fingerprint::words});
  } else if (ledger.shuns_nonblocking_votes) {
    require(host.Allreduce(&own, &sum, Fingerprint::words, MPI_UINT64_T, MPI_SUM, comm), "MPI_Allreduce");
  } else if (ledger.members.size() > 1) {
    MPI_Request request = start_vote(own, sum, comm);
    Waiter(runtime->engine.get().waiting()).until([&] { return has_ended(request); });
  }
  count_votes(ledger, ledger.position.last, ledger.exchanges, own, sum);
  // The groups of an intercommunicator would not agree on this.
  if (sum.hands == 0 && ledger.remote_size == 0) ledger.shuns_nonblocking_votes = false;
}

DeferredVote::DeferredVote(std::shared_ptr<Ledger> ledger, MPI_Comm comm)
    : ledger_(std::move(ledger)),
      call_(ledger_->position.last),
      exchanges_(ledger_->exchanges),
      own_(fingerprint_of(*ledger_)),
      pending_wait_{.call = &call_, .members = ledger_->members},
      has_vote_(!ledger_->shuns_nonblocking_votes) {
  if (has_vote_) vote_ = start_vote(own_, sum_, comm);
}

bool DeferredVote::poll() {
  if (vote_ == host.null_request) return true;
  if (!has_ended(vote_)) return false;
  count_votes(*ledger_, call_, exchanges_, own_, sum_);
  return true;
}

void DeferredVote::keep_pending_wait(Visit& visit) {
  const auto function = static_cast<Function>(visit.site.function);
  if (function != Function::Wait && function != Function::Waitall && function != Function::Comm_free) {
    checker->checker.poll(&pending_wait_);
  } else if (visit.pending_wait.call == nullptr) {
    begin_pending_wait(visit, *ledger_, call_);
  }
}

bool DeferredVote::advance(Outcome& outcome) {
  if (checker == nullptr) return false;
  Visit& visit = own_visit;
  const bool has_passed = poll();
  int ended = 0;
  const bool is_over = has_passed && (!outcome.take(test_any_request(request_, ended, outcome.status)) || ended != 0);
  // Without a vote, only the call's end shows that all members have come.
  if (!(has_vote_ ? has_passed : is_over)) {
    keep_pending_wait(visit);
  } else if (visit.pending_wait.call == &call_) {
    checker->checker.release(visit.pending_wait);
  }
  if (!is_over) return false;
  if (child_ != host.null_comm) {
    --ledger_->pending_idups;
    if (outcome.code == MPI_SUCCESS) checker->ledgers.open(child_, call_.site, origin_of(call_));
  }
  return true;
}

}  // namespace tutti::mpi
