#pragma once

#include <map>

#include "coll/hier/hierarchical_team.hpp"
#include "coll/select/node_map.hpp"
#include "group/messages.hpp"
#include "kernels/simd.hpp"

namespace tutti {

/// The engine's side of a process group that has no MPI around it: its node's memory, a team or a hierarchical team,
/// and its messages. A wait ends with an Error when a rank dies or takes too long, and every later collective then
/// fails too.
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
    Patience patience{};
    Settings settings;
    Tuning tuning;
    Heap* heap = nullptr;  ///< the one that holds the program's large buffers, if any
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
  void run(const Team::Request& request, Patience patience);

  /// Whether the latest `run` has given up within the engine. A peer that comes late, or the network, may then still
  /// read and write its buffers, so they must never be freed.
  bool may_use_buffers_of_failed_call() const { return is_stranded_; }

  Messages& messages() { return *messages_; }

  /// Ends what waits. Any thread may call it.
  void abort();

  /// The calls so far, by collective and algorithm. No call may be running.
  const auto& calls() const { return calls_; }

 private:
  void share_memory(Bootstrap& ranks, std::vector<int> residents);
  Result run_on_engine(const Team::Request& request);

  std::unique_ptr<Store> store_;
  int rank_;
  int size_;
  Simd simd_;
  bool is_stranded_ = false;
  std::optional<NodeMap> node_map_;
  std::optional<Segment> memory_;
  std::optional<Watchdog> watchdog_;
  std::string_view transport_name_;
  std::optional<Engine> engine_;
  std::optional<NetworkContext> network_context_;
  std::unique_ptr<Team> team_;
  std::unique_ptr<HierarchicalTeam> hier_team_;
  std::optional<Messages> messages_;
  std::map<std::pair<Collective, std::string_view>, std::uint64_t> calls_;
};

}  // namespace tutti
