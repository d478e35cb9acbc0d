// The sending half of an endpoint.
#include <cstring>

#include "p2p/endpoint.hpp"

namespace tutti::p2p {
namespace {

using Kind = Record::Kind;

/// From here on the rendezvous protocol is faster, since the receiver copies while the sender does.
constexpr std::size_t most_eager_bytes = 8 * kib;
/// MPIs buffer messages up to about this length, and programs count on it.
constexpr std::size_t most_buffered_bytes = 256 * kib;
/// Once a receiver is this far behind, all but short messages wait for their receives.
constexpr std::size_t most_unreceived_bytes = 16 * mib;
/// Short enough that a ring holds several, so that both ends copy at once.
constexpr std::size_t most_fragment_bytes = 16 * kib;
/// Then a sender looks at its own queues, since its receiver may be sending too.
constexpr int most_records_per_flush = 64;

std::uint64_t id_of(Send& send) { return reinterpret_cast<std::uintptr_t>(&send); }

}  // namespace

void Send::begin() {
  forget_carrier();
  endpoint_.start_send(*this);
}

void Send::forget_carrier() {
  carrier_.reset();
  is_passive = true;
}

Result Send::cancel() {
  if (state == State::inactive) return Result::ok;
  endpoint_.cancel(carrier_ ? *carrier_ : *this);
  if (carrier_) {
    state = State::active;
    is_passive = false;
  }
  return Result::ok;
}

bool Send::stays_cancellable() const { return endpoint_.keeps_sends_cancellable_; }

bool Send::advance() {
  if (!carrier_ || carrier_->state != State::done) return false;
  completion.is_cancelled = carrier_->completion.is_cancelled;
  return true;
}

void Send::abandon() {
  is_abandoned_ = steps_left_ > 0;
  if (is_abandoned_ && receiver == endpoint_.rank()) endpoint_.cancel(*this);
}

void Send::dispose() { endpoint_.dispose(*this); }

progress::Owned<Send> Endpoint::make_send(int receiver, Envelope envelope, const Buffer& data, SendMode mode,
                                          Presence presence) {
  progress::Owned<Send> send = sends_.take(*this);
  send->receiver = receiver;
  send->envelope = envelope;
  send->data.keep(data);
  send->mode = mode;
  send->presence = presence;
  return send;
}

progress::Owned<Send> Endpoint::make_finished_send() {
  progress::Owned<Send> send = sends_.take(*this);
  send->activate();
  send->is_being_cancelled_ = true;  // it has nothing to cancel
  send->state = progress::Operation::State::done;
  return send;
}

void Endpoint::dispose(Send& send) {
  const std::scoped_lock lock(mutex_);
  send.forget_carrier();
  send.is_detached_ = send.steps_left_ > 0;
  if (send.is_detached_) return;
  send.data.forget_layout();
  sends_.put_back(send);
}

void Endpoint::end_step(Send& send) {
  if (--send.steps_left_ > 0) return;
  send.copy_.reset();
  if (send.buffered_) buffered_sends_.remove(*std::exchange(send.buffered_, {}));
  send.state = progress::Operation::State::done;
  if (!send.is_detached_) return;
  send.data.forget_layout();
  sends_.put_back(send);
}

void Endpoint::start_send(Send& send) {
  send.is_being_cancelled_ = send.is_detached_ = send.is_abandoned_ = send.awaits_match_ = false;
  send.is_eager_ = send.mode != SendMode::synchronous && try_send(send.receiver, send.envelope, send.data);
  if (send.is_eager_) return void(send.state = progress::Operation::State::done);
  if (send.mode == SendMode::buffered || send.mode >= SendMode::copied) return send_copy(send);
  if (send.receiver == rank()) return send_to_self(send);

  const bool is_synchronous = send.mode == SendMode::synchronous;
  const std::size_t bytes = send.data.bytes;
  const std::size_t most_length = queues_.prepare(send.receiver);
  const bool needs_id = is_synchronous || (keeps_sends_cancellable_ && send.presence == Presence::leaves);
  send.is_eager_ = !needs_id && bytes <= std::min(most_length, most_eager_bytes);
  const Protocol protocol = send.protocol_ = choose_protocol(send);
  const bool has_data = protocol == Protocol::stream;
  ++(bytes <= most_eager_bytes          ? counts_.eager
     : protocol == Protocol::rendezvous ? counts_.rendezvous
                                        : counts_.streamed);
  send.awaits_match_ = is_synchronous || protocol == Protocol::on_request;
  // One step is this function's own, and one is the data's.
  send.steps_left_ = 2 + static_cast<int>(is_synchronous && protocol != Protocol::on_request);
  if (send.awaits_match_) {
    ++peers_[send.receiver].awaited_matches;
    watch(send.receiver);
  }
  enqueue(send.receiver, {send.is_eager_ ? Kind::eager : Kind::announcement,
                          send.envelope,
                          {id_of(send), bytes, send.outgoing_.slot, protocol, is_synchronous},
                          has_data ? &send : nullptr});
  if (protocol == Protocol::rendezvous) {
    rendezvous_->outbound.dispatch(send.outgoing_, send.presence);
    ++peers_[send.receiver].rendezvous_sends;
    send.outgoing_.done ? end_rendezvous(send) : (sending_.push_back(&send), watch(send.receiver));
    has_chores_ = true;
    idle_steps_ = 0;
  }
  end_step(send);
}

Protocol Endpoint::choose_protocol(Send& send) {
  const Buffer& data = send.data;
  if (data.bytes > most_eager_bytes && rendezvous_ &&
      rendezvous_->outbound.describe(send.outgoing_, send.receiver, data, send.presence))
    return Protocol::rendezvous;
  data.fill();
  if (data.bytes <= std::max(most_eager_bytes, always_buffered_bytes_)) return Protocol::stream;
  const std::size_t unreceived_bytes =
      peers_[send.receiver].backlog_bytes +
      queues_.mailbox(send.receiver).unexpected_mebibytes.load(std::memory_order_relaxed) * mib;
  return data.bytes <= most_buffered_bytes && unreceived_bytes < most_unreceived_bytes ? Protocol::stream
                                                                                       : Protocol::on_request;
}

void Endpoint::end_rendezvous(Send& send) {
  --peers_[send.receiver].rendezvous_sends;
  end_step(send);
}

void Endpoint::send_copy(Send& send) {
  const std::size_t bytes = send.data.bytes;
  auto memory = std::make_unique_for_overwrite<std::byte[]>(bytes);
  send.data.fill();
  send.data.read(0, memory.get(), bytes);
  const bool is_buffered = send.mode != SendMode::copied;
  // A copied send is started only once, so it can take the copy for its own buffer.
  Send& carrier = is_buffered ? *make_send(send.receiver, send.envelope, {}, {}, Presence::leaves).release() : send;
  carrier.data.forget_layout();
  carrier.data.keep({memory.get(), bytes});
  carrier.copy_ = std::move(memory);
  carrier.mode = SendMode::standard;
  carrier.start();
  if (!is_buffered) return;
  send.is_eager_ = carrier.is_eager_;
  send.state = progress::Operation::State::done;
  if (send.mode == SendMode::buffered && carrier.steps_left_ > 0)
    carrier.buffered_ = buffered_sends_.add(send.envelope.context);
  // One that has become a single record has taken no step.
  if (carrier.steps_left_ == 0) carrier.copy_.reset();
  keeps_sends_cancellable_ ? send.carrier_.reset(&carrier) : dispose(carrier);
  // A rank may make no other calls, and its earlier copies have to be freed.
  if (send.mode == SendMode::buffered && poll_unseen()) poll_unseen();
}

void Endpoint::send_to_self(Send& send) {
  const Buffer& data = send.data;
  data.fill();
  // A thread that waits for its own send could never post the receive.
  const bool is_copied = send.mode != SendMode::synchronous && data.bytes <= UINT32_MAX &&
                         (data.bytes <= most_buffered_bytes || send.presence != Presence::leaves);
  const Control control{id_of(send), data.bytes, 0, send.protocol_ = Protocol::self};
  Receive* receive = posted_.take(send.envelope);
  Unexpected* message = receive != nullptr ? nullptr
                                           : &unexpected_.make(send.envelope, rank(),
                                                               is_copied ? Control{id_of(send), data.bytes} : control);
  ++counts_.to_self;
  send.steps_left_ = 1;
  send.is_eager_ = data.bytes <= most_eager_bytes;
  if (receive != nullptr) {
    accept(*receive, rank(), send.envelope, control);
  } else {
    if (is_copied) data.read(0, message->data(), data.bytes);
    unexpected_.add(*message);
    if (is_copied) end_step(send);
  }
  Queues::wake_if_asleep(queues_.own_mailbox());
}

void Endpoint::enqueue(int receiver, const Unsent& unsent) {
  peers_[receiver].backlog.push_back(unsent);
  if (unsent.send != nullptr) peers_[receiver].backlog_bytes += unsent.send->data.bytes;
  flush(receiver);
}

/// False if there is no room for the backlog's next record.
bool Endpoint::write_next(int receiver, Peer& peer) {
  Unsent& unsent = peer.backlog.front();
  Send* send = unsent.send;
  if (send != nullptr && send->is_abandoned_) return false;
  if (unsent.kind == Kind::eager || unsent.kind == Kind::fragment) {
    const std::size_t most_length = std::min(queues_.prepare(receiver), most_fragment_bytes);
    const std::size_t left = send->data.bytes - unsent.done_bytes;
    const Span span{unsent.done_bytes, unsent.kind == Kind::eager ? left : std::min(left, most_length)};
    if (!queues_.write(receiver, unsent.kind, unsent.envelope, send->data, span)) return false;
    unsent.done_bytes += span.bytes;
    if (span.bytes < left) return true;
  } else {
    const Buffer control{reinterpret_cast<std::byte*>(&unsent.control)};
    if (!queues_.write(receiver, unsent.kind, unsent.envelope, control, {0, sizeof(Control)})) return false;
    // Even an empty stream has one fragment.
    if (send != nullptr) return unsent.kind = Kind::fragment, true;
  }
  peer.backlog.pop_front();
  if (send == nullptr) return true;
  peer.backlog_bytes -= send->data.bytes;
  end_step(*send);
  return true;
}

bool Endpoint::flush(int receiver) {
  Peer& peer = peers_[receiver];
  int records = 0;
  while (!peer.backlog.empty() && records < most_records_per_flush && write_next(receiver, peer)) ++records;
  if (peer.is_backlogged == peer.backlog.empty()) {
    peer.is_backlogged = !peer.backlog.empty();
    queues_.mailbox(receiver).backlogs[rank() / 64].fetch_xor(std::uint64_t{1} << rank() % 64,
                                                              std::memory_order_relaxed);
    if (peer.is_backlogged) {
      backlogged_.push_back(receiver);
      has_chores_ = true;
      watch(receiver);
    } else {
      *std::ranges::find(backlogged_, receiver) = backlogged_.back();
      backlogged_.pop_back();
    }
  }
  update_fast_limit(receiver);
  return records > 0;
}

void Endpoint::update_fast_limit(int receiver) {
  const Peer& peer = peers_[receiver];
  const bool is_open =
      queues_.has_ring_to(receiver) && !peer.is_backlogged && peer.closed_contexts == 0 && !keeps_sends_cancellable_;
  fast_limits_[receiver] = is_open ? std::min(queues_.most_ring_length(), most_eager_bytes) + 1 : 0;
}

void Endpoint::keep_sends_cancellable() {
  if (!std::exchange(keeps_sends_cancellable_, true)) std::ranges::fill(fast_limits_, 0);
}

void Endpoint::cancel(Send& send) {
  // An eager record has no id by which its receiver could find it.
  if ((send.steps_left_ == 0 && !keeps_sends_cancellable_) || (send.is_eager_ && send.receiver != rank()) ||
      std::exchange(send.is_being_cancelled_, true))
    return;
  if (send.receiver == rank()) {
    Unexpected* message = unexpected_.find_send(send.envelope, id_of(send));
    if (message == nullptr) return;
    unexpected_.remove(*message);
    unexpected_.discard(*message);
    send.completion.is_cancelled = true;
    if (send.steps_left_ > 0) end_step(send);
    return;
  }
  send.state = progress::Operation::State::active;
  ++send.steps_left_;
  enqueue(send.receiver, {Kind::cancel, send.envelope, {id_of(send)}});
  ++peers_[send.receiver].awaited_replies;
  watch(send.receiver);
}

void Endpoint::take_reply(int sender, Kind kind, const Control& control) {
  Peer& peer = peers_[sender];
  if (kind != Kind::match) --peer.awaited_replies;
  if (kind == Kind::close_reply) return void(--unanswered_closes_);

  Send& send = *reinterpret_cast<Send*>(control.send_id);
  const bool is_cancelled = kind == Kind::cancel_reply && control.value != 0;
  if (is_cancelled) {
    send.completion.is_cancelled = true;
    if (send.protocol_ == Protocol::rendezvous) {
      rendezvous_->outbound.withdraw(send.outgoing_);
      if (std::erase(sending_, &send) > 0) end_rendezvous(send);
    }
  }
  if (kind == Kind::match && send.protocol_ == Protocol::on_request) {
    --peer.awaited_matches;
    return enqueue(sender, {Kind::stream, {}, {.value = control.value}, &send});
  }
  if (kind == Kind::match || (is_cancelled && send.awaits_match_)) {
    --peer.awaited_matches;
    end_step(send);
  }
  if (kind == Kind::cancel_reply) end_step(send);
}

}  // namespace tutti::p2p
