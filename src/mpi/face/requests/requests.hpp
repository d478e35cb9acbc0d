#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "base/waiter.hpp"
#include "coll/select/engine.hpp"
#include "mpi/face/requests/request.hpp"
#include "mpi/face/requests/small_receives.hpp"
#include "mpi/face/requests/token_table.hpp"

namespace tutti::mpi {

/// An error for which the program's handler has yet to be called. That happens last, since a handler may throw.
struct Fault {
  int code = MPI_SUCCESS;
  MPI_Comm comm{};
};

/// Calls the handler of the fault's communicator, or the world's if the program has freed that.
void report(const Fault& fault);

/// All of Tutti's requests in a process, and the progress that they need. Unless noted, a caller holds a Turn.
class Requests {
 public:
  /// Keeps other threads out, if the program may have any in MPI. Nobody waits for another rank while holding it,
  /// but for compressed chunks that have been sent already.
  class Turn {
   public:
    explicit Turn(Requests& all) : mutex_(all.is_threaded_ ? &all.mutex_ : nullptr) {
      if (mutex_ != nullptr) mutex_->lock();
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      if (mutex_ != nullptr) mutex_->unlock();
    }

   private:
    std::recursive_mutex* mutex_;
  };

  explicit Requests(PrivateComm& private_comm);

  /// Fits the waiting to the node, and opens the rendezvous protocol if `p2p` is on. Only the first call counts.
  void attach(Engine& engine);

  /// Makes sure that peers can finish what this rank has sent, and frees the host's requests.
  void close();

  /// Null unless `p2p` is on and works here.
  Rendezvous* rendezvous() const { return rendezvous_.get(); }
  /// Null unless messages between nodes are compressed.
  CompressedMessages* compressed_messages() const { return compressed_messages_.get(); }
  void open_compressed_messages(std::unique_ptr<CompressedMessages> compressed_messages);
  Carriers carriers() const { return {rendezvous_ ? &rendezvous_->inbound : nullptr, compressed_messages_.get()}; }
  /// Null unless there is a carrier.
  UnexpectedQueue* unexpected_queue() const { return unexpected_queue_.get(); }

  /// Whether there are no requests at all. It needs no Turn.
  bool is_empty() const { return live_.load(std::memory_order_relaxed) == 0; }

  /// Whether a Wait or Test call on these may have work for Tutti. It needs no Turn, and is all that the threads of a
  /// session touch, which may be many even if the world's thread level allows one.
  bool has_part_in(std::span<const MPI_Request> handles) const {
    return !is_empty() && (unexpected_queue_ != nullptr || has_orphans() ||
                           std::ranges::any_of(handles, [&](MPI_Request handle) { return find(handle) != nullptr; }));
  }

  /// Whether a Wait or Test call can go to the host unseen. It needs no Turn.
  bool has_nothing() const { return is_empty() && small_receives.is_empty(); }

  /// Whether a receive can go straight to the host: no message waits in the unexpected queue, and none can get there
  /// meanwhile. It needs no Turn, but an unexpected queue.
  bool is_quiet() const { return !is_threaded_ && unexpected_queue_->is_empty(); }

  /// Whether something needs this rank that the program need not wait for.
  bool is_busy() const {
    return !orphans_.empty() || (rendezvous_ && rendezvous_->outbound.is_busy()) ||
           (compressed_messages_ && !watched_.empty());
  }

  /// An inactive request with no parts.
  Request& take(MPI_Comm comm);
  void put_back(Request& request);

  /// The handle for the program.
  MPI_Request lend(Request& request);
  Request* find(MPI_Request handle) const { return tokens_.find(handle); }

  /// `activate` comes before a request's parts are started; `start` does both.
  void activate(Request& request) const;
  void start(Request& request, Presence presence);

  /// Looks at a started request, and tells whether it is done.
  bool advance(Request& request);

  /// True if the list has only receives for which nothing has come, and there is nothing else to do. Programs poll such
  /// lists between small pieces of work, so they get a short cut.
  bool polls_in_vain(std::span<const MPI_Request> handles);

  /// Ends a request that is done, and returns its error code. One that is not persistent is put back.
  int retire(Request& request, MPI_Status* status, Fault& fault);

  /// MPI_Request_free.
  void release(Request& request);

  /// Does all the copying that can be done now, and tells whether there was any.
  bool catch_up();

  /// Calls `done`, and if need be again after doing what can be done now. It takes the Turn itself.
  template <class Done>
  bool attempt(Done done) {
    const Turn turn(*this);
    bool is_done = done();
    if (!is_done && catch_up()) is_done = done();
    leave();
    return is_done;
  }

  /// Works and waits until `done`, which is called under a Turn. The caller holds none. `may_sleep` is false if the
  /// host has a part in it, since that moves only while it is polled.
  template <class Done>
  void wait_until(bool may_sleep, Done done) {
    // Threads that spin for their Turn only keep it from each other.
    const Company company(*this);
    const bool is_oversubscribed = is_oversubscribed_.load(std::memory_order_relaxed);
    Waiter waiter({is_oversubscribed || company.is_shared, poll_mpi, may_sleep});
    unsigned idle_polls = 0;
    for (bool is_done = false; !is_done;) {
      const auto look = [&] {
        if ((is_done = done())) leave();
        return is_done;
      };
      waiter.until([&] {
        const Turn turn(*this);
        // A rank that has been idle has time to spare, and the one that it waits for has not.
        if (idle_polls > polls_before_helping && rendezvous_ && rendezvous_->help()) return true;
        // On an oversubscribed node the host's test may have given the CPU away already, and not have looked again.
        return look() || work(idle_polls) || (is_oversubscribed && !may_sleep && look());
      });
    }
  }

  /// Looks at the next receive that has not been matched, and tells whether it is now.
  bool look_at_watched();

  /// Does what can be done now, for a rank that waits in something else. It takes the Turn itself.
  void pass_time();

  /// Orphans are requests that the program has freed while active. These need no Turn.
  bool has_orphans() const { return has_orphans_.load(std::memory_order_relaxed); }
  /// Finishes those whose messages have come, at the end of a call that may tell the program so.
  void settle_orphans();
  void await_orphans(MPI_Comm comm);

  /// Whether there are orphans, or copies of ended collectives that peers were still reading. These need no Turn.
  bool needs_cleanup() const { return needs_cleanup_.load(std::memory_order_relaxed); }
  void clean_up();

  /// Gives each of the host's requests in the list a turn, and ends none unless one has failed. Returns the error code.
  int poll_without_ending(std::span<MPI_Request> handles, MPI_Status* statuses);

  /// Waits until the communicator's requests that the checker holds are done. It takes the Turn itself.
  void await_probations(MPI_Comm comm);

  SmallReceives small_receives;

 private:
  /// Counts a thread among those that wait.
  struct Company {
    explicit Company(Requests& all)
        : count(all.is_threaded_ ? &all.waiting_threads_ : nullptr), is_shared(count != nullptr && ++*count > 1) {}
    Company(const Company&) = delete;
    Company& operator=(const Company&) = delete;
    ~Company() {
      if (count != nullptr) --*count;
    }

    std::atomic<int>* count;
    bool is_shared;
  };

  static constexpr unsigned polls_before_helping = 64;

  static void poll_mpi();
  bool work(unsigned& idle_polls);
  void free_copies();
  void start_receive(Request& request);
  static void free_buffer(Request& request);
  void await_chunks(Request& request);
  void watch(Request& request);
  void unwatch(Request& request);
  void leave() {
    if (!orphans_.empty()) settle_orphans();
    if (rendezvous_ && rendezvous_->inbound.is_busy()) rendezvous_->inbound.leave();
  }

  PrivateComm& private_comm_;
  bool is_threaded_;
  bool is_attached_ = false;
  std::atomic<bool> is_oversubscribed_ = false;
  std::recursive_mutex mutex_;
  std::atomic<int> waiting_threads_ = 0;
  std::unique_ptr<Rendezvous> rendezvous_;
  std::unique_ptr<CompressedMessages> compressed_messages_;
  std::unique_ptr<UnexpectedQueue> unexpected_queue_;
  MPI_Status empty_status_{};

  std::deque<Request> all_;
  std::vector<Request*> spares_;
  std::atomic<std::size_t> live_ = 0;
  TokenTable tokens_;
  Landings landings_;
  std::vector<Request*> orphans_;
  bool is_settling_ = false;
  std::atomic<bool> has_orphans_ = false;
  std::vector<std::shared_ptr<NbcEngine>> nbc_engines_with_copies_;
  std::atomic<bool> needs_cleanup_ = false;
  std::vector<MPI_Request> polled_;
  std::vector<MPI_Status> polled_statuses_;
  std::vector<Request*> watched_;
  std::size_t last_watched_ = 0;
};

}  // namespace tutti::mpi
