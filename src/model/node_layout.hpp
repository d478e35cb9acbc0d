#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "base/arithmetic.hpp"
#include "base/assert.hpp"
#include "model/costs.hpp"

namespace tutti {

/// Selects each node's leader, the rank that sends and receives for the node, in one run of a schedule.
struct Leaders {
  int turn = 0;     ///< selects among a node's leaders, round-robin
  int root = -1;    ///< if set, a rank that is the leader of its own node
  int facing = -1;  ///< if set, each leader serves a range of the nodes; selects the one for this node
  int count = 0;    ///< if set, the turns go to this many leaders, spread over the node's NUMA domains
};

/// A hop's latency, and a message's overhead, as the bytes that a link carries in that time. The defaults are for TCP,
/// whose links differ far less in these than in their speed.
struct Prices {
  double latency_bytes = 16 * kib;
  double overhead_bytes = kib;
  double least_message_bytes = 8 * kib;  ///< for a segment of a pipeline
  double most_relayed_bytes = 64 * kib;  ///< for a block that a leader sends for another rank

  /// The link is about as fast as a core's copies, and a message past the eager limit of some KiB takes a round trip
  /// of its own. The times are those usual for InfiniBand, with a step on each node.
  static Prices of_rdma(int gigabits) {
    const double bytes_per_microsecond = gigabits * 125.0;
    return {3 * bytes_per_microsecond, bytes_per_microsecond,
            std::clamp<double>(8 * bytes_per_microsecond, 8 * kib, 128 * kib), 4 * kib};
  }

  static Prices from_seconds(double latency, double overhead, double per_byte) {
    // Packet headers take this much even where messages take no time.
    constexpr double least_bytes = 256;
    return {std::max(latency / per_byte, least_bytes), std::clamp<double>(overhead / per_byte, least_bytes, 16 * kib)};
  }

  friend bool operator==(const Prices&, const Prices&) = default;
};

/// How a communicator's ranks are grouped into nodes, and which ranks lead them. Nodes are numbered in ring order.
class NodeLayout {
 public:
  enum class Ring : bool { cheapest, by_rank };

  /// Ranks with the same `home` are on one node. Without `costs` all links and ranks count as alike.
  /// `domains` has each rank's NUMA domain, or is empty.
  NodeLayout(std::span<const int> homes, const Costs* costs, Ring ring = Ring::cheapest,
             std::span<const std::int16_t> domains = {});

  int size() const { return narrow<int>(ranks_.size()); }
  int nodes() const { return narrow<int>(starts_.size()) - 1; }
  int node_of(int rank) const { return node_of_[rank]; }
  int widest() const { return widest_; }

  /// Node by node, and ascending within each. `start` is a node's place in that list.
  std::span<const int> ranks() const { return ranks_; }
  int start(int node) const { return starts_[node]; }
  std::span<const int> members(int node) const { return ranks().subspan(start(node), start(node + 1) - start(node)); }
  int index_on_node(int rank) const {
    const std::span<const int> all = members(node_of(rank));
    return narrow<int>(std::ranges::lower_bound(all, rank) - all.begin());
  }

  /// The node's ranks whose path to the network is not much slower than the best. There is always at least one.
  std::span<const int> leaders(int node) const {
    return std::span(leaders_).subspan(leader_starts_[node], leader_starts_[node + 1] - leader_starts_[node]);
  }
  bool has_slow_ranks() const { return leaders_.size() < ranks_.size(); }
  bool is_slow(int rank) const { return has_slow_ranks() && !std::ranges::binary_search(leaders(node_of(rank)), rank); }

  int leader_for(int node, const Leaders& choice) const {
    if (choice.root >= 0 && node_of(choice.root) == node) return choice.root;
    const std::span<const int> all = leaders(node);
    if (choice.count > 0 && choice.turn > 0) return spread_leader(node, choice);
    return choice.facing >= 0 ? all[static_cast<long>(choice.facing) * active_leaders(node) / nodes()]
                              : all[choice.turn % all.size()];
  }
  /// How many of the node's leaders serve a range of the other nodes in an alltoall.
  int active_leaders(int node) const { return std::min(narrow<int>(leaders(node).size()), nodes()); }

  /// The first node of each group, and the end of the last. A group is a site (nodes with cheap links to each other),
  /// or a node with the slow nodes that are attached to it. Empty if there is only one level.
  std::span<const int> groups() const { return groups_; }

  /// Whether each node holds consecutive ranks, and the ring has the nodes in rank order.
  bool keeps_order() const { return keeps_order_; }

  const Prices& prices() const { return prices_; }

  /// The nodes' first leaders in ring order, with their groups, and the slow ranks.
  std::string describe() const;

 private:
  void price(const Costs& costs);
  int spread_leader(int node, const Leaders& choice) const;

  std::vector<int> ranks_;
  std::vector<int> starts_{0};
  std::vector<int> node_of_;
  std::vector<int> leaders_;
  std::vector<int> leader_starts_{0};
  std::vector<int> groups_;
  std::vector<std::int16_t> domains_;
  mutable std::map<int, std::vector<int>> leaders_by_domain_;  ///< of the nodes that have been asked for
  int widest_ = 0;
  bool keeps_order_ = false;
  Prices prices_;
};

}  // namespace tutti
