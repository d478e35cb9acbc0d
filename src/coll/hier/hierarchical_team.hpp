#pragma once

#include "coll/hier/blocks.hpp"
#include "coll/hier/drift.hpp"
#include "coll/hier/in_network.hpp"
#include "coll/hier/multicast.hpp"
#include "coll/hier/network_context.hpp"

namespace tutti {

/// The engine's side of a communicator that spans nodes: a subteam on each node, and the network between them. One
/// thread uses it at a time, and all ranks make the same calls in the same order.
class HierarchicalTeam {
 public:
  /// Collective, with one exchange. Null on all ranks if any has no segment or mailbox left.
  static std::unique_ptr<HierarchicalTeam> form(Engine& engine, NetworkContext& network_context, Bootstrap& group,
                                                std::unique_ptr<Transport> network);

  HierarchicalTeam(Engine& engine, NetworkContext& network_context, std::unique_ptr<Transport> network,
                   std::unique_ptr<Team> team, const std::vector<Team::PeerInfo>& peer_infos, int rank);
  HierarchicalTeam(const HierarchicalTeam&) = delete;
  HierarchicalTeam& operator=(const HierarchicalTeam&) = delete;
  ~HierarchicalTeam() { network_context_.put_back(mailbox_); }

  /// `request.block_bytes` is not 0 where blocks are equal. `is_native` says that the MPI can reduce the packed
  /// elements itself. Only a call with equal blocks may have a staging pipeline.
  ///
  /// A rank whose buffers are on a GPU may give `gpus` first. Unless all ranks then run the call on their GPUs, it is
  /// declined, and the rank runs it again on host memory.
  Result run(const Team::Request& request, bool is_native = false, NodeGpus* gpus = nullptr);

  /// Whether the tuning leaves this call to the MPI. A reduction can go there only if `is_native`.
  bool leaves_to_mpi(Collective collective, std::size_t block_bytes, bool is_native) const;

  /// Up to this size an untuned reduce only has each rank send its input to the root, which an MPI does as well.
  std::size_t most_flat_reduce_bytes() const;

  bool has_tuned_rules() const { return !rules_.empty(); }

  /// Ranks with different counts may differ on whether the MPI runs a call. So from now on this team's messages match
  /// only those of ranks that have left the MPI as many calls. Returns the number of calls that the team has run.
  std::uint64_t note_call_on_mpi() { return ++calls_on_mpi_, calls_; }

  /// From now on these rules stand in for the tuning's.
  void follow(std::span<const TunedRule> rules) {
    rules_ = rules;
    delegates_sums_ = false;
  }

  /// The name of the schedule or other algorithm that ran the last call.
  std::string_view latest_algorithm() const { return latest_algorithm_; }

  Team& node_team() { return *team_; }

  /// Times the links, and rebuilds the node layout from their costs. Collective.
  const Costs& survey();

  /// The time of a byte between the first two nodes, from the costs or else measured. Collective.
  double link_seconds_per_byte();

  /// To be called on all ranks or on none.
  void use_multicast(Multicast::Joiner joiner) { multicast_.emplace(std::move(joiner)); }
  void use_aggregator(std::unique_ptr<Aggregator> aggregator) { in_network_.emplace(std::move(aggregator)); }

  const NodeLayout& node_layout() const { return best_->node_layout; }
  const NetworkShape& network_shape() const { return shape_; }

 private:
  void rebuild_layout();
  HierContext& flat();
  HierContext& ordered();
  Preferences preferences_for(Collective collective, std::size_t block_bytes) const;
  HierContext& context_for(Collective collective, std::size_t block_bytes, const Reduction& reduction,
                           const Preferences& preferences);
  bool may_delegate(Collective collective, bool is_native, const Preferences& preferences);
  bool has_opt_in_algorithm(Collective collective, std::size_t block_bytes) const;
  bool run_opt_in_algorithm(Collective collective, std::size_t block_bytes, const Call& call, bool is_native,
                            NodeGpus* gpus);
  HierContext& dispatch(Collective collective, std::size_t block_bytes, const Call& call, bool is_native,
                        NodeGpus* gpus);
  bool agree_on_gpus(const Team::Request& request, NodeGpus* gpus);
  void watch(const Team::Request& request, float seconds);

  Engine& engine_;
  NetworkContext& network_context_;
  std::unique_ptr<Transport> network_;
  std::unique_ptr<Team> team_;
  int rank_;
  int mailbox_;
  std::vector<int> homes_;
  std::vector<std::int16_t> domains_;
  Executor executor_;
  Fingerprint fingerprint_;  ///< of the latest call
  std::optional<Costs> costs_;
  NetworkShape shape_;  ///< unknown once there are costs, since those may renumber the nodes
  std::optional<HierContext> best_;
  // Each of these is made when first needed.
  std::optional<HierContext> ordered_;  ///< with the nodes in the order of their ranks
  std::optional<Team> alone_;
  std::optional<HierContext> flat_;  ///< with every rank as a node of its own
  UnevenBlocks uneven_;
  std::optional<Multicast> multicast_;
  std::optional<InNetwork> in_network_;
  std::optional<Drift> drift_;
  std::span<const TunedRule> rules_;
  std::optional<Prices> modelled_prices_;  ///< for the calls that no rule covers
  std::string_view latest_algorithm_;
  /// After a vote on GPUs that has failed, a collective skips more and more, which spares programs that use none.
  struct Pause {
    std::uint8_t calls = 0;
    std::uint8_t left = 0;
  };
  std::array<Pause, collective_count> gpu_pauses_{};
  bool has_declined_ = false;
  std::uint64_t calls_ = 0;
  std::uint64_t calls_on_mpi_ = 0;
  bool is_one_pass_;
  bool can_delegate_;
  bool has_delegates_ = false;
  /// Most sums cannot race, so on an untuned RDMA network they use the MPI's allreduce, which may reduce in switches.
  bool delegates_sums_ = false;
};

}  // namespace tutti
