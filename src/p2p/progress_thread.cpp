// The progress thread, and the rules by which other ranks wake it.
//
// A waking takes the CPU from a rank that is computing. So a peer is woken only if this rank needs something that it
// can do, and its heartbeat has stood still for a while. The peer's thread may find its lock taken, so a rank rings
// again, at growing intervals, for as long as it waits.
#include <sys/eventfd.h>

#include "base/log.hpp"
#include "base/waiter.hpp"
#include "p2p/endpoint.hpp"

namespace tutti::p2p {
namespace {

using namespace std::chrono_literals;

constexpr auto look_interval = 50us;
/// How long a peer may be silent before its progress thread is woken: several times what a waking costs.
constexpr auto short_patience = 100us;
/// For a rank that expects no message, and for one that may only be waiting for a CPU.
constexpr auto long_patience = 1ms;
/// A thread that only moves messages into the unexpected queue takes away the flow control. So the more a rank holds
/// there, the more seldom it is woken for room.
constexpr auto patience_per_mebibyte = 500us;
constexpr std::size_t most_unexpected_bytes_per_visit = mib;
constexpr auto longest_backoff = 4ms;
/// A visit outlasts the gaps within a long transfer.
constexpr int idle_polls_per_visit = 256;

}  // namespace

void Endpoint::watch(int rank) {
  Peer& peer = peers_[rank];
  if (std::exchange(peer.is_watched, true)) return;
  peer.silent_since = {};
  watched_.push_back(rank);
}

/// How long the rank may be silent before it is woken. Empty if this one does not depend on it.
std::optional<Endpoint::Clock::duration> Endpoint::patience_with(int rank) {
  const Peer& peer = peers_[rank];
  const Mailbox& mailbox = queues_.mailbox(rank);
  const Clock::duration usual = oversubscribed_ ? long_patience : short_patience;
  const std::uint64_t backlogs = queues_.own_mailbox().backlogs[rank / 64].load(std::memory_order_relaxed);
  if (peer.transfers_in > 0 || peer.awaited_replies > 0 || (backlogs >> rank % 64 & 1) != 0) return usual;

  const bool lacks_room = peer.is_backlogged || (!backlogged_.empty() && queues_.lacks_cells_held_by(rank));
  if (!lacks_room && peer.awaited_matches == 0 && peer.rendezvous_sends == 0) return std::nullopt;
  const bool is_receiving = mailbox.pending_receives.load(std::memory_order_relaxed) > 0;
  if (lacks_room)
    return (is_receiving ? usual : long_patience) +
           mailbox.unexpected_mebibytes.load(std::memory_order_relaxed) * patience_per_mebibyte;
  // A receive that is posted later finds an announcement that has been read.
  return is_receiving && (peer.rendezvous_sends > 0 || queues_.has_unread(rank)) ? usual : Clock::duration::max();
}

/// False if the rank need be watched no longer.
bool Endpoint::look_at(int rank, Clock::time_point now) {
  const std::optional<Clock::duration> patience = patience_with(rank);
  Peer& peer = peers_[rank];
  if (!patience) return peer.is_watched = false;
  Mailbox& mailbox = queues_.mailbox(rank);
  const std::uint32_t heartbeat = mailbox.heartbeat.load(std::memory_order_relaxed);
  const bool is_copying = mailbox.is_copying.load(std::memory_order_relaxed);
  if (std::exchange(peer.seen_heartbeat, heartbeat) != heartbeat || peer.silent_since == Clock::time_point() ||
      is_copying) {
    peer.silent_since = now;
    peer.backoff = {};
  }
  // A rank that has not been back since its thread last worked for a synchronous send is most likely still away.
  const bool is_away = peer.awaited_matches > 0 && *patience == short_patience && !is_copying &&
                       heartbeat == mailbox.heartbeat_after_visit.load(std::memory_order_relaxed);
  if (now - peer.silent_since >= (is_away ? peer.backoff : std::max(*patience, peer.backoff))) {
    peer.backoff = std::clamp<Clock::duration>(2 * (now - peer.silent_since), short_patience, longest_backoff);
    peer.silent_since = now;
    mailbox.doorbell.ring();
    ++counts_.wakings;
  }
  return true;
}

void Endpoint::wake_stalled_peers() {
  for (int word = 0; word * 64 < queues_.size(); ++word) {
    for (std::uint64_t bits = queues_.own_mailbox().backlogs[word].load(std::memory_order_relaxed); bits != 0;
         bits &= bits - 1)
      watch(word * 64 + std::countr_zero(bits));
  }
  if (watched_.empty()) return;
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return;
  next_look_ = now + look_interval;
  for (int rank = 0; rank < queues_.size() && !backlogged_.empty(); ++rank) {
    if (queues_.lacks_cells_held_by(rank)) watch(rank);
  }
  std::erase_if(watched_, [&](int rank) { return !look_at(rank, now); });
}

void Endpoint::visit() {
  const std::size_t most_unexpected_bytes = unexpected_.bytes() + most_unexpected_bytes_per_visit;
  for (int idle = 0; idle < idle_polls_per_visit && unexpected_.bytes() < most_unexpected_bytes; ++idle) {
    // A visit in vain leaves the heartbeat alone, so that the peer backs off.
    if (poll_unseen()) {
      beat();
      Mailbox& own = queues_.own_mailbox();
      own.heartbeat_after_visit.store(own.heartbeat.load(std::memory_order_relaxed), std::memory_order_relaxed);
      idle = 0;
    }
    if (mutex_.is_wanted()) break;
    Waiter::relax();
  }
  queues_.publish();
  wake_stalled_peers();
  leave();
  // A thread of the program's may be waiting for what has been done.
  Queues::wake_if_asleep(queues_.own_mailbox());
}

/// False if no sender has asked for that.
bool Endpoint::signal_event() {
  if ((queues_.own_mailbox().is_asleep.load() & Mailbox::on_descriptor) != 0) return false;
  const int file = event_file_.exchange(-1);
  return file >= 0 && eventfd_write(file, 1) == 0;
}

void Endpoint::run_progress_thread() {
  pthread_setname_np(pthread_self(), "tutti-progress");
  Mailbox& own = queues_.own_mailbox();
  for (std::uint32_t heard = 0; heard = own.doorbell.await_more_than(heard), !own.is_stopped;) {
    if (signal_event() || !mutex_.try_visit()) continue;
    is_visit_ = true;
    try {
      visit();
    } catch (const std::exception& error) {
      // There is no call to return an error from, and the peer would wait for ever.
      say(std::string("the progress thread has failed: ") + error.what());
      std::abort();
    }
    is_visit_ = false;
    mutex_.end_visit();
  }
}

}  // namespace tutti::p2p
