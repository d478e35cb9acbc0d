#include "check/observer/vote.hpp"

namespace tutti::mpi {
namespace {

/// A sum on an intercommunicator is over the other group, so only equal values can be compared.
check::Fingerprint fingerprint_of(const CheckedComm& checked) {
  check::Fingerprint made;
  if (checked.remote_size == 0)
    made = check::Fingerprint(checked.position.last, checked.exchanges, checked.rank, checked.size);
  made.chain = checked.position.last.chain;
  return made;
}

void count_votes(const CheckedComm& checked, const check::Record& call, std::span<const check::Exchange> exchanges,
                 const check::Fingerprint& own, const check::Fingerprint& sum) {
  if (sum.confirms(own, checked.remote_size != 0 ? checked.remote_size : checked.size) && call.is_consistent())
      [[likely]]
    return;
  check_state->journal_writer.record_failure(call, checked.rank, exchanges);
  check_state->checker.stop_job(call, sum.chain == own.chain * checked.size
                                          ? "what the ranks send in a collective call is not what they expect"
                                          : "ranks disagree on a collective call");
}

RequestHandle start_vote(const check::Fingerprint& own, check::Fingerprint& sum, CommHandle comm) {
  RequestHandle request = abi.null_request;
  require(
      native.Iallreduce(&own, &sum, check::Fingerprint::words, abi.uint64_type, abi.op(Operator::sum), comm, &request),
      "MPI_Iallreduce");
  return request;
}

}  // namespace

void vote_now(CheckedComm& checked, CommHandle comm, Team* team) {
  check::Fingerprint own = fingerprint_of(checked);
  own.hands = checked.pending_idups.load(std::memory_order_relaxed) > 0;
  check::Fingerprint sum = own;
  if (team != nullptr) {
    team->reduce_words(Operator::sum, {&own.chain, check::Fingerprint::words}, {&sum.chain, check::Fingerprint::words});
  } else if (checked.needs_blocking_votes) {
    require(native.Allreduce(&own, &sum, check::Fingerprint::words, abi.uint64_type, abi.op(Operator::sum), comm),
            "MPI_Allreduce");
  } else if (checked.members.size() > 1) {
    RequestHandle request = start_vote(own, sum, comm);
    Waiter(runtime->engine.get().waiting()).until([&] { return has_ended(request); });
  }
  count_votes(checked, checked.position.last, checked.exchanges, own, sum);
  // The groups of an intercommunicator would not agree on this.
  if (sum.hands == 0 && checked.remote_size == 0) checked.needs_blocking_votes = false;
}

CheckedOperation::CheckedOperation(std::shared_ptr<CheckedComm> checked, DecodedCall& call)
    : checked_(std::move(checked)),
      arguments_(call),
      call_(checked_->position.last),
      exchanges_(checked_->exchanges),
      own_(fingerprint_of(*checked_)),
      pending_wait_{.call = &call_, .members = checked_->members},
      has_vote_(!checked_->needs_blocking_votes) {
  call.words = arguments_.words;
  if (has_vote_) vote_ = start_vote(own_, sum_, call.comm);
}

void CheckedOperation::hold(progress::Owned<> inner, CommHandle child) {
  const progress::Progress::Lock lock(runtime->progress);
  inner_ = std::move(inner);
  child_ = child;
  checked_->pending_votes.push_back(this);
  activate();
}

bool CheckedOperation::has_vote_passed() {
  if (vote_ == abi.null_request) return true;
  if (!has_ended(vote_)) return false;
  count_votes(*checked_, call_, exchanges_, own_, sum_);
  return true;
}

void CheckedOperation::show_wait(ThreadState& thread) {
  const auto function = static_cast<Function>(thread.site.function);
  if (function != Function::Wait && function != Function::Waitall && function != Function::Comm_free) {
    check_state->checker.poll(&pending_wait_);
  } else if (thread.pending_wait.call == nullptr) {
    begin_wait(thread, *checked_, call_);
  }
}

bool CheckedOperation::advance() {
  if (check_state == nullptr) return false;
  ThreadState& thread = own_thread_state;
  const bool has_passed = has_vote_passed();
  const bool is_over = has_passed && inner_->test();
  // Without a vote, only the call's end shows that all members have come.
  if (!(has_vote_ ? has_passed : is_over)) {
    show_wait(thread);
  } else if (thread.pending_wait.call == &call_) {
    check_state->checker.release(thread.pending_wait);
  }
  if (!is_over) return false;
  completion = inner_->completion;
  if (child_ != abi.null_comm) {
    --checked_->pending_idups;
    if (completion.result == Result::ok) check_state->comms.open(child_, call_.site, origin_of(call_));
  }
  return true;
}

}  // namespace tutti::mpi
