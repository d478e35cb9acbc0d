// The receiving half of an endpoint.
#include <cstring>

#include "p2p/endpoint.hpp"

namespace tutti::p2p {
namespace {

using Kind = Record::Kind;

/// Constructors of communicators keep their ranks in step, so none is this many communicators behind.
constexpr std::size_t most_forgotten_contexts = 256;

}  // namespace

void Receive::begin() {
  delegate_.reset();
  is_passive = true;
  endpoint_.post(*this);
}

bool Receive::advance() {
  if (!delegate_ || !delegate_->test()) return false;
  completion = delegate_->completion;
  return true;
}

bool Receive::test_as_orphan() {
  if (delegate_) return delegate_->test_as_orphan() && test();
  if (!std::exchange(is_orphan_, true) && is_in_transfer_) endpoint_.count_orphan_transfers(*this, 1);
  endpoint_.finish_matched_orphans();
  return test();
}

Result Receive::cancel() {
  if (delegate_) return delegate_->cancel();
  endpoint_.cancel(*this);
  return Result::ok;
}

void Receive::abandon() {
  if (delegate_) return delegate_->abandon();
  endpoint_.cancel(*this);
  // The rest of a stream goes nowhere.
  data.bytes = 0;
}

void Receive::dispose() {
  const std::scoped_lock lock(endpoint_.mutex_);
  if (state == State::active && !delegate_) abandon();
  // The endpoint still refers to one that has been matched.
  if (state == State::active && !delegate_) return;
  delegate_.reset();
  is_passive = true;
  is_orphan_ = false;
  endpoint_.put_back(*this);
}

void Endpoint::cancel(Receive& receive) {
  if (receive.sequence == 0) return;
  posted_.remove(receive);
  receive.completion.is_cancelled = true;
  finish(receive);
  Queues::wake_if_asleep(queues_.own_mailbox());
}

bool Endpoint::take_unexpected(Receive& receive) {
  Unexpected* message = unexpected_.find(receive.envelope);
  if (message == nullptr) return false;
  unexpected_.remove(*message);
  deliver(receive, *message);
  return true;
}

void Endpoint::start_with(Receive& receive, Unexpected& reserved) {
  receive.activate();
  count_receives(1);
  deliver(receive, reserved);
}

/// Ends a message that is not in the queue.
void Endpoint::deliver(Receive& receive, Unexpected& message) {
  accept(receive, message.sender, message.envelope, message.control);
  if (message.control.protocol == Protocol::stream) {
    receive.data.write(0, message.data(), receive.completion.bytes);
    finish(receive);
  }
  unexpected_.discard(message);
  queues_.own_mailbox().unexpected_mebibytes.store(unexpected_.bytes() / mib, std::memory_order_relaxed);
}

/// Starts to receive a message that has been matched. The data of a stream is left to the caller.
void Endpoint::accept(Receive& receive, int sender, const Envelope& envelope, const Control& control) {
  receive.match(envelope, receive.sent_bytes_ = control.value);
  receive.sender_ = sender;
  if (control.protocol == Protocol::self) {
    Send& send = *reinterpret_cast<Send*>(control.send_id);
    copy(receive.data, send.data, 0, receive.completion.bytes);
    finish(receive);
    Queues::wake_if_asleep(queues_.own_mailbox());
    return end_step(send);
  }
  if (control.is_synchronous || control.protocol == Protocol::on_request)
    enqueue(sender, {Kind::match, {}, {control.send_id, reinterpret_cast<std::uintptr_t>(&receive)}});
  if (control.protocol == Protocol::stream) return;
  begin_transfer(receive);
  watch(sender);
  if (control.protocol != Protocol::rendezvous) return;
  receiving_.push_back(&receive);
  rendezvous_->inbound.accept(receive.incoming_, sender, control.slot, receive.data);
  has_chores_ = true;
  idle_steps_ = 0;
  Queues::wake_if_asleep(queues_.mailbox(sender));
}

void Endpoint::count_orphan_transfers(const Receive& receive, int change) {
  peers_[receive.sender_].orphan_transfers += change;
  orphan_transfers_ += change;
}

void Endpoint::begin_transfer(Receive& receive) {
  ++peers_[receive.sender_].transfers_in;
  receive.is_in_transfer_ = true;
  if (receive.is_orphan_) count_orphan_transfers(receive, 1);
}

void Endpoint::end_transfer(Receive& receive) {
  --peers_[receive.sender_].transfers_in;
  receive.is_in_transfer_ = false;
  if (receive.is_orphan_) count_orphan_transfers(receive, -1);
  finish(receive);
}

/// For a message of which all is there that comes unasked.
void Endpoint::arrive(Unexpected& message) {
  if (Receive* receive = posted_.take(message.envelope)) return deliver(*receive, message);
  unexpected_.add(message);
  queues_.own_mailbox().unexpected_mebibytes.store(unexpected_.bytes() / mib, std::memory_order_relaxed);
}

void Endpoint::take_other(int sender, Record& record) {
  const std::size_t length = record.length;
  const std::byte* payload = record.payload(length);
  if (record.kind == Kind::fragment) return take_fragment(sender, payload, length);
  if (record.kind == Kind::eager) {
    if (is_ending_) return;
    Unexpected& message = unexpected_.make(record.envelope, sender, {.value = length});
    copy_bytes(message.data(), payload, length);
    return arrive(message);
  }
  Control control;
  std::memcpy(&control, payload, sizeof control);
  switch (record.kind) {
    case Kind::announcement:
      return take_announcement(sender, record.envelope, control);
    case Kind::stream:
      peers_[sender].stream = {reinterpret_cast<Receive*>(control.value)};
      return;
    case Kind::cancel:
    case Kind::close:
      return take_request(sender, record.kind, record.envelope, control);
    default:
      return take_reply(sender, record.kind, control);
  }
}

void Endpoint::take_announcement(int sender, const Envelope& envelope, const Control& control) {
  const bool is_stream = control.protocol == Protocol::stream;
  if (Receive* receive = posted_.take(envelope)) {
    accept(*receive, sender, envelope, control);
    if (!is_stream) return;
    begin_transfer(*receive);
    peers_[sender].stream = {receive};
    return;
  }
  // No later message of its sender can overtake a stream, so that becomes visible only when it is whole.
  Unexpected& message = unexpected_.make(envelope, sender, control);
  is_stream ? void(peers_[sender].stream = {.message = &message}) : arrive(message);
}

void Endpoint::take_fragment(int sender, const std::byte* data, std::size_t length) {
  Stream& stream = peers_[sender].stream;
  const Span span{stream.done_bytes, length};
  stream.done_bytes += length;
  if (stream.receive != nullptr) {
    stream.receive->data.write_within(span, data);
    if (span.end() == stream.receive->sent_bytes_) end_transfer(*std::exchange(stream, {}).receive);
  } else {
    copy_bytes(stream.message->data() + span.position, data, length);
    if (span.end() == stream.message->bytes()) arrive(*std::exchange(stream, {}).message);
  }
}

void Endpoint::take_request(int sender, Kind kind, const Envelope& envelope, const Control& control) {
  if (kind == Kind::close) {
    if (std::ranges::count(forgotten_, envelope.context) == 0) mark_closed(envelope.context, sender);
    return enqueue(sender, {Kind::close_reply});
  }
  Unexpected* message = unexpected_.find_send(envelope, control.send_id);
  enqueue(sender, {Kind::cancel_reply, {}, {control.send_id, message != nullptr}});
  if (message == nullptr) return;
  unexpected_.remove(*message);
  unexpected_.discard(*message);
}

void Endpoint::mark_closed(std::uint64_t context, int receiver) {
  peers_[receiver].closed_contexts += static_cast<int>(closed_.emplace(context, receiver).second);
  update_fast_limit(receiver);
}

void Endpoint::ask_to_close(int sender, std::uint64_t context) {
  enqueue(sender, {Kind::close, {context}});
  ++unanswered_closes_;
  ++peers_[sender].awaited_replies;
  watch(sender);
}

std::vector<Receive*> Endpoint::close(std::uint64_t context) {
  mark_closed(context, rank());
  std::vector<Receive*> receives = posted_.take_all(context);
  count_receives(-static_cast<int>(receives.size()));
  Queues::wake_if_asleep(queues_.own_mailbox());
  return receives;
}

void Endpoint::forget(std::uint64_t context) {
  for (auto entry = closed_.lower_bound({context, 0}); entry != closed_.end() && entry->first == context;
       entry = closed_.erase(entry)) {
    --peers_[entry->second].closed_contexts;
    update_fast_limit(entry->second);
  }
  buffered_sends_.detach(context);
  if (forgotten_.size() == most_forgotten_contexts) forgotten_.pop_front();
  forgotten_.push_back(context);
}

}  // namespace tutti::p2p
