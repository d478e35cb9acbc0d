#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/waiter.hpp"
#include "group/watchdog.hpp"
#include "group/wire.hpp"

namespace tutti {

/// A group's sends and receives. Whoever waits for one moves all of them on, and so does a thread of its own while
/// any is under way. After one has timed out, all fail. Thread-safe.
class Post {
 public:
  /// Programs may use tags from 0 up to this.
  static constexpr int most_tag = (1 << 30) - 1;

  /// Called once, on any thread and with no lock held. `failure` is empty if there was none.
  using Ending = std::function<void(int peer, const std::string& failure)>;

  class Slip;

  Post(Wire& wire, const Watch& watch, bool crowded) : wire_(wire), watch_(watch), waiting_{.crowded = crowded} {}
  ~Post();

  std::shared_ptr<Slip> start(Wire::Parcel parcel, Ending ending);

  /// Until its ending has been called, or is being.
  void await(const Slip& slip, Patience patience);

  /// Fails all that is under way, and all that follows.
  void close(const std::string& cause);

 private:
  using Slips = std::list<std::shared_ptr<Slip>>;

  /// Tells whether anything is left.
  bool advance();
  bool has_ended(Slip& slip, bool looks_for_peer) const;
  void keep_going();

  Wire& wire_;
  const Watch& watch_;
  Waiter::Options waiting_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  Slips pending_;
  std::string closure_;
  std::chrono::steady_clock::time_point next_look_;
  std::atomic<int> waiters_ = 0;
  std::thread postman_;
};

}  // namespace tutti
