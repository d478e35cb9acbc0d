#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/waiter.hpp"
#include "group/watchdog.hpp"
#include "transport/slots.hpp"

namespace tutti {

/// A group's sends and receives. Whoever waits for one moves all of them on, and so does a thread of its own while
/// any is under way. After one has timed out, all fail. Thread-safe.
class Messages {
 public:
  /// Programs may use tags from 0 up to this.
  static constexpr int most_tag = (1 << 30) - 1;

  /// Called once, on any thread and with no lock held. `failure` is empty if there was none.
  using Ending = std::function<void(int peer, const std::string& failure)>;

  class Request;

  Messages(std::unique_ptr<Transport> transport, const Watchdog& watchdog, bool oversubscribed)
      : transport_(std::move(transport)), watchdog_(watchdog), waiting_{.oversubscribed = oversubscribed} {}
  ~Messages();

  std::shared_ptr<Request> start(bool is_sent, int peer, int tag, std::span<std::byte> data, Ending ending);

  /// Until its ending has been called, or is being.
  void await(const Request& request, Patience patience);

  /// Fails all that is under way, and all that follows.
  void close(const std::string& cause);

 private:
  using Requests = std::list<std::shared_ptr<Request>>;

  /// Tells whether anything is left.
  bool advance();
  void keep_going();

  std::unique_ptr<Transport> transport_;
  const Watchdog& watchdog_;
  Waiter::Options waiting_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  Requests pending_;
  Slots<Requests::iterator> by_id_;  ///< the pending requests, by transfer id
  std::string closure_;
  std::chrono::steady_clock::time_point next_look_;
  std::atomic<int> waiters_ = 0;
  std::thread progress_thread_;
};

}  // namespace tutti
