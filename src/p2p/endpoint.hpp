#pragma once

#include <chrono>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "p2p/posted_queue.hpp"
#include "p2p/queues.hpp"
#include "p2p/rendezvous/rendezvous.hpp"
#include "p2p/unexpected_queue.hpp"
#include "progress/pool.hpp"
#include "progress/progress.hpp"

namespace tutti::p2p {

/// The messages that one rank has sent, by protocol.
struct MessageCounts {
  std::uint64_t eager = 0;
  std::uint64_t rendezvous = 0;
  std::uint64_t streamed = 0;
  std::uint64_t to_self = 0;
  std::uint64_t wakings = 0;  ///< of other ranks' progress threads
};

/// One rank's point-to-point messages within its node, matched by MPI's rules. The caller of each function holds the
/// mutex, unless noted.
///
/// A short message is one eager record. A longer one is announced, and its data follows by one of the Protocols. What a
/// full queue has no room for waits in the sender's **backlog**, without a copy.
///
/// Any rank may be blocked in the MPI while a peer needs it to match a message, to make room or to copy. A peer that
/// has waited for a while then wakes that rank's **progress thread**, which does the work and sleeps again.
class Endpoint final : public progress::MessageWork {
 public:
  struct Options {
    bool oversubscribed = false;
    std::unique_ptr<Rendezvous> rendezvous;  ///< without it, long messages are streamed
    std::size_t always_buffered_bytes = 0;   ///< sends up to this length never wait for their receives
    std::string_view stores = "auto";        ///< the value of that setting
  };

  /// It needs no lock, and starts the progress thread.
  Endpoint(Mailboxes mailboxes, int rank, progress::Mutex& mutex, Options options);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint();

  /// False if the system has refused the thread, and the endpoint must not be used.
  bool has_progress_thread() const { return thread_.joinable() || queues_.size() == 1; }
  /// Ends the thread for good. The caller holds no lock.
  void stop();

  int rank() const { return queues_.rank(); }
  const MessageCounts& counts() const { return counts_; }
  const Rendezvous* rendezvous() const { return rendezvous_.get(); }

  // Sending.

  /// Sends a short message in standard mode, if that needs no operation.
  [[gnu::always_inline]] bool try_send(int receiver, Envelope envelope, const Buffer& data) {
    if (data.bytes >= fast_limits_[receiver]) return false;
    data.fill();
    if (!queues_.write_to_ring(receiver, Record::Kind::eager, envelope, data, {0, data.bytes})) return false;
    ++counts_.eager;
    return true;
  }

  /// An inactive operation.
  progress::Owned<Send> make_send(int receiver, Envelope envelope, const Buffer& data, SendMode mode,
                                  Presence presence);

  /// One that stands for a send which `try_send` has made.
  progress::Owned<Send> make_finished_send();

  /// From now on a send that outlasts its call can be cancelled until it is matched, even if it is done. It is then
  /// never one eager record, which has no id.
  void keep_sends_cancellable();

  BufferedSends& buffered_sends() { return buffered_sends_; }

  // Receiving.

  /// An inactive operation.
  [[gnu::always_inline]] progress::Owned<Receive> make_receive(Envelope pattern, const Buffer& data) {
    progress::Owned<Receive> receive = receives_.take(*this);
    receive->envelope = pattern;
    receive->data.keep(data);
    return receive;
  }

  /// `Operation::start` and `Operation::dispose` of a receive, inlined.
  [[gnu::always_inline]] void start(Receive& receive) {
    receive.activate();
    post(receive);
  }
  [[gnu::always_inline]] void put_back(Receive& receive) {
    receive.data.forget_layout();
    receives_.put_back(receive);
  }

  /// Receives without an operation, if no other receive is pending and the sender's next record is the message. It
  /// spins for that record for a few microseconds at most.
  [[gnu::always_inline]] bool try_receive(int sender, Envelope pattern, const Buffer& data,
                                          progress::Completion& completion) {
    RingReader* reader = queues_.reader_from(sender);
    if (reader == nullptr || !unexpected_.is_empty() || has_chores_ ||
        queues_.own_mailbox().pending_receives.load(std::memory_order_relaxed) != 0)
      return false;
    Record* record = reader->peek();
    for (int spins = oversubscribed_ ? 0 : 1024; record == nullptr; record = reader->peek()) {
      if (--spins < 0) return false;
      reader->idle();
      queues_.claim_ahead();
    }
    const std::size_t length = record->length;
    const Envelope envelope = record->envelope;
    if (record->kind != Record::Kind::eager || !pattern.matches(envelope) || length > data.bytes) return false;
    data.write(0, record->payload(length), length);
    reader->pop(length);
    beat();
    completion = {.has_message = true, .source = envelope.source, .tag = envelope.tag, .bytes = length};
    return true;
  }

  /// The earliest unexpected message that matches, or null. It does not poll.
  Unexpected* probe(const Envelope& pattern) { return unexpected_.is_empty() ? nullptr : unexpected_.find(pattern); }
  /// Hides it from all but `start_with`.
  void reserve(Unexpected& message) { unexpected_.remove(message); }
  void start_with(Receive& receive, Unexpected& reserved);

  /// No receive will be posted any more, so an eager message that matches none is dropped.
  void end_posting() { is_ending_ = true; }

  // Closing a context, after which the node's senders leave their messages for this rank to the MPI.

  void ask_to_close(int sender, std::uint64_t context);
  bool are_closes_answered() const { return unanswered_closes_ == 0; }
  /// Ends the closing, once all senders have answered. Returns the receives that are still posted, in their order.
  std::vector<Receive*> close(std::uint64_t context);
  /// Whether that rank, which may be this one, has closed it.
  [[gnu::always_inline]] bool is_closed(std::uint64_t context, int receiver) const {
    return !closed_.empty() && closed_.contains({context, receiver});
  }
  /// This rank has no more use for it.
  void forget(std::uint64_t context);

  // Progress.

  /// Takes a record from each queue, and does a step of the other work. False if there was nothing to do.
  [[gnu::always_inline]] bool poll() {
    beat();
    return poll_unseen();
  }

  /// Polls until `done`, or until there is nothing to do. It sees all that was in the queues, and yet ends during a
  /// flood, which would otherwise pass into the unexpected queue with no flow control.
  template <class Done>
  [[gnu::always_inline]] bool poll_until(Done done) {
    constexpr int most_polls = 8192;
    const std::size_t earlier_bytes = unexpected_.bytes();
    for (int polls = 0; polls < most_polls && poll(); ++polls) {
      if (done()) return true;
      if (unexpected_.bytes() > earlier_bytes + most_queued_bytes_) break;
    }
    return false;
  }

  /// Whether `poll` would be in vain. It counts as one.
  [[gnu::always_inline]] bool is_quiet() {
    beat();
    for (const RingReader& reader : queues_.readers()) {
      if (reader.peek() != nullptr) return false;
    }
    return !has_chores_ && !queues_.has_cells();
  }

  /// Takes a record from this rank's ring, if it has a ring and a record.
  [[gnu::always_inline]] bool poll(int sender) {
    RingReader* reader = queues_.reader_from(sender);
    return reader != nullptr && read(*reader);
  }

  /// One step of a spin, after a poll in vain.
  [[gnu::always_inline]] void idle() {
    for (RingReader& reader : queues_.readers()) reader.idle();
    if (!queues_.claim_ahead()) Waiter::relax();
  }

  /// Wakes the progress threads of the ranks that this one has waited too long for. To be called now and then by a rank
  /// whose polls are in vain.
  void wake_stalled_peers();

  /// Whether `leave` has anything to do.
  bool has_transfers() const { return !receiving_.empty(); }

  bool work(unsigned idle_polls) override;
  bool catch_up() override;
  void catch_up_for_orphans() override;
  void finish_matched_orphans() override;
  void work_while_idle() override;
  void leave() override;
  void sleep(std::chrono::nanoseconds longest) override;

  /// Whether anything may be under way that no record will end.
  bool has_chores() const { return has_chores_; }

  bool has_backlog() const { return !backlogged_.empty(); }

  // These four need no lock.

  /// The halves of `sleep`, between which the caller polls. The second tells whether it has been woken.
  void announce_sleep();
  bool sleep_as_announced(std::chrono::nanoseconds longest);
  /// Has the progress thread write to this eventfd once a record comes. The caller polls afterwards.
  void signal_next_record(int event_file);
  /// For a message to a rank of the node that goes by the MPI.
  void wake(int receiver) const { Queues::wake_if_asleep(queues_.mailbox(receiver)); }

 private:
  friend class Send;
  friend class Receive;
  using Clock = std::chrono::steady_clock;

  /// A record that has yet to be written, or the fragments of a stream.
  struct Unsent {
    Record::Kind kind;
    Envelope envelope;
    Control control;
    Send* send = nullptr;  ///< if it holds that send's data
    std::size_t done_bytes = 0;
  };

  /// The message whose fragments a peer is sending. It goes to one of the two.
  struct Stream {
    Receive* receive = nullptr;
    Unexpected* message = nullptr;
    std::size_t done_bytes = 0;
  };

  struct Peer {
    std::deque<Unsent> backlog;
    std::size_t backlog_bytes = 0;
    bool is_backlogged = false;
    int closed_contexts = 0;
    Stream stream;

    // Why this rank may need the peer to do something.
    int awaited_matches = 0;
    int awaited_replies = 0;  ///< to cancels and closes
    int rendezvous_sends = 0;
    int transfers_in = 0;      ///< matched, and with data yet to come
    int orphan_transfers = 0;  ///< among those

    bool is_watched = false;
    std::uint32_t seen_heartbeat = 0;
    Clock::time_point silent_since;
    Clock::duration backoff{};
  };

  // In sending.cpp.
  void start_send(Send& send);
  void send_copy(Send& send);
  void send_to_self(Send& send);
  Protocol choose_protocol(Send& send);
  void end_step(Send& send);
  void end_rendezvous(Send& send);
  void enqueue(int receiver, const Unsent& unsent);
  bool write_next(int receiver, Peer& peer);
  bool flush(int receiver);
  void update_fast_limit(int receiver);
  void take_reply(int sender, Record::Kind kind, const Control& control);
  void cancel(Send& send);
  void dispose(Send& send);

  // In receiving.cpp.
  [[gnu::always_inline]] void post(Receive& receive) {
    beat();
    count_receives(1);
    if (unexpected_.is_empty() || !take_unexpected(receive)) posted_.add(receive);
  }
  bool take_unexpected(Receive& receive);
  void deliver(Receive& receive, Unexpected& message);
  void accept(Receive& receive, int sender, const Envelope& envelope, const Control& control);
  void arrive(Unexpected& message);
  [[gnu::always_inline]] void finish(Receive& receive) {
    receive.state = progress::Operation::State::done;
    count_receives(-1);
  }
  void begin_transfer(Receive& receive);
  void end_transfer(Receive& receive);
  void count_orphan_transfers(const Receive& receive, int change);

  [[gnu::always_inline]] bool read(RingReader& reader) {
    Record* record = reader.peek();
    if (record == nullptr) return false;
    const std::size_t length = record->length;
    take(reader.sender, *record, length);
    reader.pop(length);
    return true;
  }
  [[gnu::always_inline]] void take(int sender, Record& record, std::size_t length) {
    const Envelope envelope = record.envelope;
    Receive* receive = record.kind == Record::Kind::eager ? posted_.take(envelope) : nullptr;
    if (receive == nullptr) return take_other(sender, record);
    receive->match(envelope, length);
    receive->data.write(0, record.payload(length), receive->completion.bytes);
    finish(*receive);
  }
  void take_other(int sender, Record& record);
  void take_announcement(int sender, const Envelope& envelope, const Control& control);
  void take_fragment(int sender, const std::byte* data, std::size_t length);
  void take_request(int sender, Record::Kind kind, const Envelope& envelope, const Control& control);
  void mark_closed(std::uint64_t context, int receiver);
  void cancel(Receive& receive);

  // In endpoint.cpp.
  [[gnu::always_inline]] void beat() {
    std::atomic<std::uint32_t>& heartbeat = queues_.own_mailbox().heartbeat;
    heartbeat.store(heartbeat.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  [[gnu::always_inline]] void count_receives(int change) {
    std::atomic<std::uint32_t>& count = queues_.own_mailbox().pending_receives;
    count.store(count.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
  }
  /// `poll` without a heartbeat.
  [[gnu::always_inline]] bool poll_unseen() {
    bool has_worked = false;
    for (RingReader& reader : queues_.readers()) {
      if (reader.peek() != nullptr) has_worked = read_apart(reader);
    }
    if (has_chores_ || queues_.has_cells()) [[unlikely]]
      has_worked |= poll_rest();
    return has_worked;
  }
  bool read_apart(RingReader& reader);
  bool poll_rest();
  bool advance_rendezvous();

  // In progress_thread.cpp.
  void watch(int rank);
  std::optional<Clock::duration> patience_with(int rank);
  bool look_at(int rank, Clock::time_point now);
  void run_progress_thread();
  void visit();
  bool signal_event();

  Queues queues_;
  std::vector<std::size_t> fast_limits_;  ///< by receiver: shorter messages may take `try_send`
  PostedQueue posted_;
  progress::Pool<Receive> receives_;
  bool has_chores_ = false;  ///< there may be a backlog or a rendezvous
  MessageCounts counts_;
  std::vector<Receive*> receiving_;  ///< by rendezvous
  std::set<std::pair<std::uint64_t, int>> closed_;
  UnexpectedQueue unexpected_;

  progress::Mutex& mutex_;
  bool oversubscribed_;
  bool keeps_sends_cancellable_ = false;
  std::size_t always_buffered_bytes_;
  std::size_t most_queued_bytes_;  ///< what the full queues towards this rank would take in the unexpected queue
  std::unique_ptr<Rendezvous> rendezvous_;
  std::vector<Send*> sending_;  ///< by rendezvous
  unsigned idle_steps_ = 0;     ///< of the rendezvous protocol
  progress::Pool<Send> sends_;
  BufferedSends buffered_sends_;
  std::vector<Peer> peers_;
  int orphan_transfers_ = 0;  ///< the sum over the peers
  bool is_ending_ = false;
  std::vector<int> backlogged_;
  int unanswered_closes_ = 0;
  std::deque<std::uint64_t> forgotten_;  ///< the latest such contexts, which a slower rank may still close

  std::vector<int> watched_;
  Clock::time_point next_look_;
  bool is_visit_ = false;             ///< the progress thread has the lock
  std::atomic<int> event_file_ = -1;  ///< until it has been signalled
  std::thread thread_;
};

}  // namespace tutti::p2p
