#pragma once

#include <atomic>

#include "base/collective.hpp"
#include "group/store.hpp"
#include "memory/segment.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// Ends a collective that waits in vain, and says for whom. The ranks of a node show each other how far they have got,
/// and that they live by a lock on the file of their memory, which the kernel releases when a process ends and a forked
/// child does not inherit. Between nodes, the first rank to know a cause posts it on the store.
class Watchdog {
 public:
  /// Of zeroed memory that the ranks of a node share.
  static std::size_t bytes_for(int ranks);

  /// `residents` are the node's ranks in the group, in their order, and `place` is this one's index there. `memory`
  /// must keep its descriptor, of which the process may close no copy. `store` is null if there is one node.
  Watchdog(const Segment& memory, std::vector<int> residents, int place, Store* store);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  // One thread calls these at a time.

  /// Throws the Error with which an earlier call has failed, or this one on a rank of the node. `root` is 0 if
  /// there is none.
  void begin(const CallShape& call, int root, Patience patience);
  /// What all ranks' current calls must have in common.
  std::uint64_t packed_call() const { return packed_call_; }
  void end();
  /// For a rank that waits. Throws Error if it should give up.
  void look();
  /// Tells the other ranks, unless one of them knew first. Returns what they hear.
  std::string fail(const std::string& cause);

  /// The transport of the collectives between nodes, which knows the ranks that this one waits for.
  const Transport* transport = nullptr;

  // Any thread may call these.

  /// Whether a rank of this node has ended, or left the group.
  bool is_gone(int rank) const;
  void abort() { is_aborted_ = true; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Position;

  void compare_calls(std::size_t place) const;
  void look_on_node(bool is_overdue) const;
  void look_abroad(Clock::duration overdue);
  std::optional<std::string> posted_cause() const;
  std::string waited() const;

  Position* positions_;
  int descriptor_;
  std::vector<int> residents_;
  int place_;
  Store* store_;
  std::atomic<bool> is_aborted_ = false;
  std::string failure_;
  // Of the current call.
  std::uint64_t number_ = 0;
  CallShape call_;
  std::uint64_t packed_call_ = 0;
  Patience patience_{};
  std::optional<Clock::time_point> first_look_;
  Clock::time_point next_look_;
  Clock::time_point next_look_abroad_;
};

}  // namespace tutti
