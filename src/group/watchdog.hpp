#pragma once

#include <atomic>

#include "base/collective.hpp"
#include "group/store.hpp"
#include "memory/segment.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// Fails a collective that cannot complete, and names the rank at fault. The ranks of a node publish their calls in
/// shared memory. Each shows that it is alive by a lock on that memory's file, which the kernel releases when a process
/// ends and a forked child does not inherit. Between nodes, the first rank to know a cause puts it in the store.
class Watchdog {
 public:
  /// The size of the zeroed memory that the ranks of a node must share.
  static std::size_t bytes_for(int ranks);

  /// `node_ranks` are the group's ranks on this node, ascending, and `local_rank` is this rank's index among them.
  /// `memory` must keep its file descriptor, and the process may close no copy of it. `store` is null if there is one
  /// node.
  Watchdog(const Segment& memory, std::vector<int> node_ranks, int local_rank, OptionalStore* store);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  // One thread calls these at a time.

  /// Starts a collective. Throws Error if an earlier one has failed, or if this one already has on a rank of the node.
  /// `root` and `reduction_kind` are 0 if there is none.
  void begin(const CallShape& call, int root, std::uint16_t reduction_kind, Timeout timeout);
  /// The current call's collective, root, reduction and block size in one word, which must be equal on all ranks.
  std::uint64_t packed_call() const { return packed_call_; }
  /// Throws Error, naming both calls, unless that rank's `packed_call` is this rank's.
  void compare_call(int rank, std::uint64_t call) const;
  void end();
  /// Called repeatedly while the collective waits. Throws Error on an abort, a mismatch, a failed rank or a timeout.
  void check();
  /// Publishes the cause of a failure, unless another rank has published one. Returns the cause that counts.
  std::string fail(const std::string& cause);

  /// The transport of the collectives between nodes, which knows the ranks that this one waits for.
  const Transport* transport = nullptr;

  // Any thread may call these.

  /// Whether a rank of this node has ended, or left the group.
  bool is_gone(int rank) const;
  void abort() { is_aborted_ = true; }

 private:
  using Clock = std::chrono::steady_clock;
  struct RankState;

  void compare_calls(std::size_t local_rank) const;
  void check_node(bool is_overdue) const;
  void check_other_nodes(Clock::duration overdue);
  std::optional<std::string> published_cause() const;
  std::string describe_timeout() const;

  RankState* states_;
  int descriptor_;
  std::vector<int> node_ranks_;
  int local_rank_;
  OptionalStore* store_;
  std::atomic<bool> is_aborted_ = false;
  std::string failure_;
  // The state of the current call.
  std::uint64_t number_ = 0;
  CallShape call_;
  std::uint64_t packed_call_ = 0;
  Timeout timeout_{};
  std::optional<Clock::time_point> first_check_;
  Clock::time_point next_check_;
  Clock::time_point next_store_check_;
};

}  // namespace tutti
