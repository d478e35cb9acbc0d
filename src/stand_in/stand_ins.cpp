#include "stand_in/stand_ins.hpp"

#include <climits>
#include <thread>

#include "transport/compression/compressed_messages.hpp"

namespace tutti::mpi {
namespace {

std::unique_ptr<ChunkedMessages> make_carrier(ChunkedMessages::Options options, SlowLinks& links) {
  if (links.compresses_messages())
    return std::make_unique<CompressedMessages>(std::move(options), *links.compression());
  return std::make_unique<PipelinedMessages>(std::move(options), links.chunked_messages_world());
}

}  // namespace

void MessageOperation::begin() {
  const auto is_ok = [&] { return completion.result == Result::ok; };
  const Buffer& room = receiving.buffer();
  // A buffer that is to be replaced must have left before the MPI can write to it.
  if (sends && replaces) sending.start(completion, replaces);
  if (receives && is_ok()) {
    if (room.is_run() && room.bytes >= ChunkedMessages::least_bytes)
      landing_ = stand_ins->landings_.enter(room.data, *this);
    expects_chunks_ = invited_sender >= 0;
    if (expects_chunks_) stand_ins->pipelined->expect(invited_sender, room.bytes);
    receiving.start(completion, stand_ins->unexpected_queue, landing_ != nullptr && landing_->users > 1);
  }
  // The chunks wait with their sender until its stand-in has been seen.
  if (receives && room.bytes >= ChunkedMessages::least_bytes) stand_ins->watch(*this);
  if (sends && !replaces && completion.result <= Result::ok) {
    sending.start(completion, replaces);
    if (receives && completion.result > Result::ok) receiving.cancel();
  }
  is_refused_ = completion.result > Result::ok;
}

bool MessageOperation::advance() {
  // A stand-in or a chunk in a shared buffer must be read before it is overwritten.
  const auto clear_buffer = [&] {
    MessageOperation* first = landing_ != nullptr ? landing_->first : nullptr;
    if (first == nullptr || first->is_being_tested()) return;
    if (first->receiving.is_unmatched()) first->test();
    first->await_chunks();
  };
  bool is_done = !receives || receiving.advance(completion, clear_buffer);
  if (sends) is_done &= sending.advance(completion);
  if (!receiving.is_unmatched()) stand_ins->unwatch(*this);
  if (is_done) end_receive();
  return is_done;
}

void MessageOperation::await_chunks() {
  while (receives && receiving.awaits_chunks() && !test()) std::this_thread::yield();
}

bool MessageOperation::test_as_orphan() {
  test();
  // A compressed message's chunks move only once it has been seen. Those from a GPU have come if its send has ended.
  if (stand_ins->pipelined == nullptr) await_chunks();
  return test();
}

void MessageOperation::end_receive() {
  if (std::exchange(expects_chunks_, false))
    stand_ins->pipelined->stop_expecting(invited_sender, receiving.buffer().bytes);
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
  end_receive();
  invited_sender = -1;
  if (std::exchange(sends, false)) sending.reset();
  if (std::exchange(receives, false)) receiving.reset();
  is_refused_ = false;
  completion = {};
  stand_ins->pool_.put_back(*this);
}

StandIns::StandIns(ChunkedMessages::Options options, SlowLinks& links)
    : chunked_messages_(make_carrier(std::move(options), links)),
      is_open_(links.compresses_messages()),
      unexpected_queue(*chunked_messages_, *runtime->private_comm),
      pipelined(links.compresses_messages() ? nullptr : static_cast<PipelinedMessages*>(chunked_messages_.get())) {
  runtime->progress.messages.push_back(this);
  runtime->progress.set_oversubscribed(runtime->engine.node_map().is_oversubscribed());
}

void StandIns::watch(MessageOperation& operation) {
  if (operation.watched_at_ || !operation.receiving.is_unmatched()) return;
  operation.watched_at_ = watched_.size();
  watched_.push_back(&operation);
  runtime->progress.has_polled_messages = true;
}

void StandIns::unwatch(MessageOperation& operation) {
  if (!operation.watched_at_) return;
  watched_.back()->watched_at_ = operation.watched_at_;
  watched_[*operation.watched_at_] = watched_.back();
  watched_.pop_back();
  operation.watched_at_.reset();
  runtime->progress.has_polled_messages = !watched_.empty();
}

bool StandIns::test_next_watched() {
  if (watched_.empty()) return false;
  MessageOperation& operation = *watched_[++last_watched_ % watched_.size()];
  operation.test();
  return !operation.receiving.is_unmatched() && !operation.is_being_tested();
}

bool StandIns::work(unsigned idle_polls) {
  // The awaited requests come first, and are mostly the only ones.
  constexpr unsigned polls_per_look = 4;
  return idle_polls % polls_per_look == polls_per_look - 1 && test_next_watched();
}

}  // namespace tutti::mpi
