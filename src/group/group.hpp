#pragma once

#include <map>

#include "coll/hier/hierarchical_team.hpp"
#include "coll/select/node_map.hpp"
#include "group/call_comparison.hpp"
#include "group/messages.hpp"
#include "kernels/simd.hpp"

namespace tutti {

/// A process group outside MPI, such as PyTorch's: its node's shared memory, a team or a hierarchical team for
/// collectives, and its point-to-point messages. A wait throws Error when a rank dies or the timeout passes, and every
/// later collective then fails too.
class Group {
 public:
  /// The connection between the nodes of a group.
  struct Network {
    std::string_view name;
    /// Called once for collectives and once for point-to-point messages, which use other tags and other threads.
    std::function<std::unique_ptr<Transport>()> make_transport;
  };

  struct Setup {
    std::unique_ptr<Store> store;
    int rank = 0;
    int size = 1;
    Timeout timeout{};
    Settings settings;
    Tuning tuning;
    Heap* heap = nullptr;  ///< the shared heap that holds the program's large buffers, if any
    /// Called on all ranks if they are on several nodes. It may adapt the tuning to the network.
    std::function<Network(Bootstrap&, Tuning&)> connect;
  };

  /// Collective. Throws Error.
  explicit Group(Setup setup);

  int rank() const { return rank_; }
  int size() const { return size_; }
  int nodes() const { return hier_team_ ? hier_team_->node_layout().nodes() : 1; }
  Simd simd() const { return simd_; }
  std::string_view transport_name() const { return transport_name_; }

  /// As `Team::run`, for one thread at a time. Throws Error.
  void run(const Team::Request& request, Timeout timeout);

  /// A barrier whose Error names all ranks that have not come, on whichever node.
  void monitored_barrier(Timeout timeout);

  /// Whether the latest `run` failed after the collective had started. A late peer, or the network, may then still read
  /// and write its buffers, so they must never be freed.
  bool may_use_buffers_of_failed_call() const { return has_failed_in_engine_; }

  Messages& messages() { return *messages_; }

  /// Fails the running collective and all pending messages. Any thread may call it.
  void abort();

  /// The number of calls so far, by collective and algorithm. No call may be running.
  const auto& calls() const { return calls_; }

 private:
  void share_memory(Bootstrap& ranks, std::vector<int> node_ranks);
  Result run_on_engine(const Team::Request& request);

  std::unique_ptr<Store> store_;
  OptionalStore optional_store_{*store_};
  int rank_;
  int size_;
  Simd simd_;
  bool has_failed_in_engine_ = false;
  std::uint64_t monitored_barriers_ = 0;
  std::optional<NodeMap> node_map_;
  std::optional<Segment> memory_;
  std::optional<Watchdog> watchdog_;
  std::string_view transport_name_;
  std::optional<Engine> engine_;
  std::optional<NetworkContext> network_context_;
  std::unique_ptr<Team> team_;
  std::unique_ptr<HierarchicalTeam> hier_team_;
  std::unique_ptr<CallComparison> comparison_;  ///< null on one node, and after a failure
  std::optional<Messages> messages_;
  std::map<std::pair<Collective, std::string_view>, std::uint64_t> calls_;
};

}  // namespace tutti
