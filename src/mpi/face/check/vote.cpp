#include "mpi/face/check/vote.hpp"

#include "mpi/face/requests/completion.hpp"
#include "mpi/face/runtime.hpp"

namespace tutti::mpi {
namespace {

using check::Ballot;

/// A sum on an intercommunicator is over the other group, so only equal values can be compared.
Ballot ballot_of(const Ledger& ledger) {
  Ballot made;
  if (ledger.remote_size == 0) made = Ballot(ledger.seat.last, ledger.exchanges, ledger.rank, ledger.size);
  made.chain = ledger.seat.last.chain;
  return made;
}

void count_votes(const Ledger& ledger, const check::Record& call, std::span<const check::Exchange> exchanges,
                 const Ballot& own, const Ballot& sum) {
  if (sum.confirms(own, ledger.remote_size != 0 ? ledger.remote_size : ledger.size) && call.is_consistent()) [[likely]]
    return;
  checker->scribe.accuse(call, ledger.rank, exchanges);
  checker->court.prosecute(call, sum.chain == own.chain * ledger.size
                                     ? "what the ranks send in a collective call is not what they expect"
                                     : "ranks disagree on a collective call");
}

MPI_Request start_vote(const Ballot& own, Ballot& sum, MPI_Comm comm) {
  static const MPI_Datatype word = MPI_UINT64_T;
  static const MPI_Op add = MPI_SUM;
  MPI_Request request = host.null_request;
  require(host.Iallreduce(&own, &sum, Ballot::words, word, add, comm, &request), "MPI_Iallreduce");
  return request;
}

}  // namespace

void vote_now(Ledger& ledger, MPI_Comm comm, Team* team) {
  Ballot own = ballot_of(ledger);
  own.hands = ledger.pending_idups.load(std::memory_order_relaxed) > 0;
  Ballot sum = own;
  if (team != nullptr) {
    team->add_up({&own.chain, Ballot::words}, {&sum.chain, Ballot::words});
  } else if (ledger.shuns_nonblocking_votes) {
    require(host.Allreduce(&own, &sum, Ballot::words, MPI_UINT64_T, MPI_SUM, comm), "MPI_Allreduce");
  } else if (ledger.members.size() > 1) {
    MPI_Request request = start_vote(own, sum, comm);
    Waiter(runtime->engine.get().waiting()).until([&] { return has_ended(request); });
  }
  count_votes(ledger, ledger.seat.last, ledger.exchanges, own, sum);
  // The groups of an intercommunicator would not agree on this.
  if (sum.hands == 0 && ledger.remote_size == 0) ledger.shuns_nonblocking_votes = false;
}

DeferredVote::DeferredVote(std::shared_ptr<Ledger> ledger, MPI_Comm comm)
    : ledger_(std::move(ledger)),
      call_(ledger_->seat.last),
      exchanges_(ledger_->exchanges),
      own_(ballot_of(*ledger_)),
      vigil_{.call = &call_, .members = ledger_->members},
      has_vote_(!ledger_->shuns_nonblocking_votes) {
  if (has_vote_) vote_ = start_vote(own_, sum_, comm);
}

bool DeferredVote::poll() {
  if (vote_ == host.null_request) return true;
  if (!has_ended(vote_)) return false;
  count_votes(*ledger_, call_, exchanges_, own_, sum_);
  return true;
}

void DeferredVote::keep_vigil(Visit& visit) {
  const auto function = static_cast<Function>(visit.site.function);
  if (function != Function::Wait && function != Function::Waitall && function != Function::Comm_free) {
    checker->court.attend(&vigil_);
  } else if (visit.vigil.call == nullptr) {
    begin_vigil(visit, *ledger_, call_);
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
    keep_vigil(visit);
  } else if (visit.vigil.call == &call_) {
    checker->court.release(visit.vigil);
  }
  if (!is_over) return false;
  if (child_ != host.null_comm) {
    --ledger_->pending_idups;
    if (outcome.code == MPI_SUCCESS) checker->ledgers.open(child_, call_.site, origin_of(call_));
  }
  return true;
}

}  // namespace tutti::mpi
