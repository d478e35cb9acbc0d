// An endpoint's life, and its polling.
#include "p2p/endpoint.hpp"

#include "base/quiet_thread.hpp"
#include "base/scope_exit.hpp"

namespace tutti::p2p {
namespace {

/// A rank that has found nothing to copy this often has time for the slower ways to help.
constexpr unsigned steps_before_helping = 64;
constexpr std::size_t most_queued_bytes_per_peer = mib;
/// Emptying the queues in every call would take away the flow control.
constexpr std::size_t most_unexpected_bytes_for_orphans = 4 * mib;

}  // namespace

Endpoint::Endpoint(Mailboxes mailboxes, int rank, progress::Mutex& mutex, Options options)
    : queues_(mailboxes, rank, Copier(options.stores, Copier::for_staging(options.oversubscribed))),
      fast_limits_(mailboxes.ranks()),
      mutex_(mutex),
      oversubscribed_(options.oversubscribed),
      always_buffered_bytes_(options.always_buffered_bytes),
      most_queued_bytes_(most_queued_bytes_per_peer * mailboxes.rings_per_rank()),
      rendezvous_(std::move(options.rendezvous)),
      peers_(mailboxes.ranks()) {
  sending_.reserve(DescriptorTable::slot_count);
  backlogged_.reserve(peers_.size());
  watched_.reserve(peers_.size());
  if (mailboxes.ranks() > 1) thread_ = start_quiet_thread([this] { run_progress_thread(); });
}

Endpoint::~Endpoint() {
  stop();
  for (const Peer& peer : peers_) {
    if (peer.stream.message != nullptr) unexpected_.discard(*peer.stream.message);
  }
}

void Endpoint::stop() {
  if (!thread_.joinable()) return;
  queues_.own_mailbox().is_stopped = true;
  queues_.own_mailbox().doorbell.ring();
  thread_.join();
}

bool Endpoint::read_apart(RingReader& reader) { return read(reader); }

bool Endpoint::poll_rest() {
  // An inbox may hold only the news of a ring, which the next poll then reads.
  bool has_worked = queues_.has_cells();
  if (int sender = 0; Record* record = queues_.peek_cell(sender)) {
    take(sender, *record, record->length);
    queues_.pop_cell();
  }
  // A rank that has been flushed whole leaves the list, and its last entry moves up.
  for (std::size_t index = backlogged_.size(); index > 0;) has_worked |= flush(backlogged_[--index]);
  const bool has_rendezvous = !sending_.empty() || !receiving_.empty();
  if (has_rendezvous) has_worked |= advance_rendezvous();
  has_chores_ = !backlogged_.empty() || !sending_.empty() || !receiving_.empty();
  return has_worked;
}

bool Endpoint::advance_rendezvous() {
  std::atomic<bool>& is_copying = queues_.own_mailbox().is_copying;
  is_copying.store(true, std::memory_order_relaxed);
  const ScopeExit end([&] { is_copying.store(false, std::memory_order_relaxed); });
  // Only the program's threads may write to its buffers on a GPU.
  rendezvous_->inbound.may_use_gpus = rendezvous_->outbound.may_be_awaited = !is_visit_;
  if (!rendezvous_->work(idle_steps_ > steps_before_helping)) return ++idle_steps_, false;
  std::erase_if(sending_, [&](Send* send) { return send->outgoing_.done && (end_rendezvous(*send), true); });
  std::erase_if(receiving_,
                [&](Receive* receive) { return receive->incoming_.done && (end_transfer(*receive), true); });
  return true;
}

bool Endpoint::work(unsigned idle_polls) {
  constexpr unsigned polls_per_look = 16;
  if (poll()) return true;
  if (idle_polls % polls_per_look == polls_per_look - 1) wake_stalled_peers();
  // A rank that has been idle has time to spare, and the one that it waits for has not.
  return idle_polls > steps_before_helping && rendezvous_ && rendezvous_->help();
}

bool Endpoint::catch_up() {
  bool has_worked = false;
  poll_until([&] { return has_worked = true, false; });
  wake_stalled_peers();
  return has_worked;
}

void Endpoint::catch_up_for_orphans() {
  const auto is_worthwhile = [&] {
    return unexpected_.bytes() < most_unexpected_bytes_for_orphans ||
           std::ranges::any_of(peers_, [](const Peer& peer) { return peer.transfers_in > 0; });
  };
  if (is_worthwhile()) poll_until([&] { return !is_worthwhile(); });
  wake_stalled_peers();
}

void Endpoint::finish_matched_orphans() {
  const auto are_done = [&] {
    for (int rank = 0; rank < queues_.size() && orphan_transfers_ > 0; ++rank) {
      if (peers_[rank].orphan_transfers > 0 && !queues_.mailbox(rank).is_stopped) return false;
    }
    return true;
  };
  // Work starts the waiter's spinning anew.
  for (unsigned idle_polls = 0; !are_done();)
    Waiter({.oversubscribed = oversubscribed_}).until([&] { return work(idle_polls++) || are_done(); });
}

void Endpoint::work_while_idle() {
  catch_up();
  while (rendezvous_ && rendezvous_->help()) {
  }
}

void Endpoint::leave() {
  if (has_transfers()) rendezvous_->inbound.leave();
}

void Endpoint::announce_sleep() {
  // It stays set until a sender clears it, which costs that sender one needless call after the wait has ended.
  queues_.own_mailbox().is_asleep.fetch_or(Mailbox::on_futex);
}

bool Endpoint::sleep_as_announced(std::chrono::nanoseconds longest) {
  progress::Kernel::Word& is_asleep = queues_.own_mailbox().is_asleep;
  if (const std::uint32_t sleepers = is_asleep.load(); (sleepers & Mailbox::on_futex) != 0)
    progress::Kernel::sleep_while(is_asleep, sleepers, longest);
  return (is_asleep.load() & Mailbox::on_futex) == 0;
}

void Endpoint::sleep(std::chrono::nanoseconds longest) {
  announce_sleep();
  {
    const std::scoped_lock lock(mutex_);
    if (catch_up()) return;
  }
  sleep_as_announced(longest);
}

void Endpoint::signal_next_record(int event_file) {
  event_file_ = event_file;
  queues_.own_mailbox().is_asleep.fetch_or(Mailbox::on_descriptor);
}

}  // namespace tutti::p2p
