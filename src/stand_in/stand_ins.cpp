#include "stand_in/stand_ins.hpp"

#include <climits>
#include <thread>

namespace tutti::mpi {
namespace {

/// A sender of less has staged it whole before it would miss its receiver.
constexpr std::size_t least_watched_bytes = 16 * kib;

constexpr unsigned polls_before_helping = 64;

}  // namespace

void MessageOperation::begin() {
  const auto is_ok = [&] { return completion.result == Result::ok; };
  const Buffer& room = receiving.buffer();
  // A buffer that is to be replaced must have left before the MPI can write to it.
  if (sends && presence == Presence::hurries) sending.start(completion, presence);
  if (receives && is_ok()) {
    if (room.is_run() && room.bytes >= Outbound::least_bytes) landing_ = stand_ins->landings_.enter(room.data, *this);
    receiving.start(completion, stand_ins->unexpected_queue, landing_ != nullptr && landing_->users > 1);
  }
  // A compressed message waits with its sender until its request to send has been seen.
  if (stand_ins->compressed_messages_ && receives && room.bytes >= CompressedMessages::least_bytes)
    stand_ins->watch(*this);
  if (sends && presence != Presence::hurries && completion.result <= Result::ok) {
    sending.start(completion, presence);
    if (receives && completion.result > Result::ok) receiving.cancel();
  }
  is_refused_ = completion.result > Result::ok;

  // A sender that is ahead can deliver while this rank does other things, once it is told where. On an oversubscribed
  // node it would not run meanwhile, and the MPI's test may give the CPU away.
  if (!stand_ins->rendezvous_ || !receives || room.bytes < least_watched_bytes || runtime->progress.is_oversubscribed())
    return;
  if (presence == Presence::leaves) {
    test();
    stand_ins->leave();
  }
  stand_ins->watch(*this);
}

bool MessageOperation::advance() {
  // A request to send or a compressed chunk in a shared buffer must be read before it is overwritten.
  const auto clear_buffer = [&] {
    MessageOperation* first = landing_ != nullptr ? landing_->first : nullptr;
    if (first == nullptr || first->is_being_tested()) return;
    if (first->receiving.is_unmatched()) first->test();
    first->await_compressed_chunks();
  };
  bool is_done = !receives || receiving.advance(completion, clear_buffer);
  if (sends) is_done &= sending.advance(completion);
  if (!receiving.is_unmatched()) stand_ins->unwatch(*this);
  if (is_done) leave_landing();
  return is_done;
}

void MessageOperation::await_compressed_chunks() {
  while (receives && receiving.awaits_chunks() && !test()) std::this_thread::yield();
}

bool MessageOperation::test_as_orphan() {
  if (!test() && receives && !receiving.is_unmatched()) stand_ins->catch_up();
  await_compressed_chunks();
  return test();
}

void MessageOperation::leave_landing() {
  if (landing_ != nullptr) Landings::leave(*std::exchange(landing_, nullptr), *this);
}

void MessageOperation::abandon() {
  sending.abandon();
  receiving.abandon();
  sending.reset();
  receiving.reset();
}

void MessageOperation::dispose() {
  const progress::Progress::Lock lock(runtime->progress);
  stand_ins->unwatch(*this);
  leave_landing();
  if (std::exchange(sends, false)) sending.reset();
  if (std::exchange(receives, false)) receiving.reset();
  is_refused_ = false;
  stand_ins->pool_.put_back(*this);
}

StandIns::StandIns(std::unique_ptr<Rendezvous> on_node, std::unique_ptr<CompressedMessages> between_nodes)
    : rendezvous_(std::move(on_node)),
      compressed_messages_(std::move(between_nodes)),
      unexpected_queue(carriers(), *runtime->private_comm) {
  runtime->progress.messages = this;
  runtime->progress.set_oversubscribed(runtime->engine.get().conditions().oversubscribed);
}

void StandIns::close() {
  if (rendezvous_) rendezvous_->outbound.close();
  runtime->progress.test_orphans();
}

void StandIns::watch(MessageOperation& operation) {
  if (operation.watched_at_ || !operation.receiving.is_unmatched()) return;
  operation.watched_at_ = watched_.size();
  watched_.push_back(&operation);
}

void StandIns::unwatch(MessageOperation& operation) {
  if (!operation.watched_at_) return;
  watched_.back()->watched_at_ = operation.watched_at_;
  watched_[*operation.watched_at_] = watched_.back();
  watched_.pop_back();
  operation.watched_at_.reset();
}

bool StandIns::test_next_watched() {
  if (watched_.empty()) return false;
  MessageOperation& operation = *watched_[++last_watched_ % watched_.size()];
  operation.test();
  return !operation.receiving.is_unmatched() && !operation.is_being_tested();
}

bool StandIns::is_needed() const {
  return (rendezvous_ && rendezvous_->outbound.is_busy()) || (compressed_messages_ && !watched_.empty());
}

bool StandIns::work(unsigned idle_polls) {
  const bool is_idle = idle_polls > polls_before_helping;
  // A look at the requests costs as much as a few lines, and on an oversubscribed node it may give the CPU away.
  const int most_steps = runtime->progress.is_oversubscribed() ? INT_MAX : 8;
  int steps = 0;
  while (rendezvous_ && steps < most_steps && rendezvous_->work(is_idle)) ++steps;
  // A rank that has been idle has time to spare, and the one that it waits for has not.
  if (steps > 0 || (is_idle && rendezvous_ && rendezvous_->help())) return true;
  // The awaited requests come first, and are mostly the only ones.
  constexpr unsigned polls_per_look = 4;
  return idle_polls % polls_per_look == polls_per_look - 1 && test_next_watched();
}

bool StandIns::catch_up() {
  bool has_worked = false;
  while (rendezvous_ && rendezvous_->work()) has_worked = true;
  return has_worked;
}

void StandIns::work_while_idle() {
  test_next_watched();
  while (rendezvous_ && (rendezvous_->work() || rendezvous_->help())) {
  }
}

void StandIns::leave() {
  if (rendezvous_ && rendezvous_->inbound.is_busy()) rendezvous_->inbound.leave();
}

}  // namespace tutti::mpi
