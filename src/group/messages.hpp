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

/// A group's point-to-point messages. A thread that waits for one makes progress on all, and so does a progress thread
/// while any is pending. After one has timed out, all fail. Thread-safe.
class Messages {
 public:
  /// Programs may use tags from 0 up to this.
  static constexpr int most_tag = (1 << 30) - 1;

  /// Called once when a request completes, on any thread and with no lock held. `failure` is empty on success.
  using Callback = std::function<void(int peer, const std::string& failure)>;

  class Request;

  Messages(std::unique_ptr<Transport> transport, const Watchdog& watchdog, bool oversubscribed)
      : transport_(std::move(transport)), watchdog_(watchdog), waiting_{.oversubscribed = oversubscribed} {}
  ~Messages();  // NOLINT(bugprone-exception-escape)

  std::shared_ptr<Request> start(bool is_send, int peer, int tag, std::span<std::byte> data, Callback callback);

  /// Waits until the request has completed. Its callback may still be running on another thread.
  void await(const Request& request, Timeout timeout);

  /// Fails all pending and future requests with this cause.
  void close(const std::string& cause);

 private:
  using Requests = std::list<std::shared_ptr<Request>>;

  /// Polls the transport and runs the callbacks of completed requests. True if requests are still pending.
  bool advance();
  void run_progress_thread();

  std::unique_ptr<Transport> transport_;
  const Watchdog& watchdog_;
  Waiter::Options waiting_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  Requests pending_;
  Slots<Requests::iterator> by_id_;  ///< the pending requests, by transfer id
  std::string close_cause_;
  std::chrono::steady_clock::time_point next_check_;
  std::atomic<int> waiters_ = 0;
  std::thread progress_thread_;
};

}  // namespace tutti
