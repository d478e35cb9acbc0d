#pragma once

#include <algorithm>
#include <string>

#include "base/arithmetic.hpp"
#include "base/assert.hpp"
#include "model/costs.hpp"

namespace tutti {

/// Says which of a node's ranks speaks for it in one run of a schedule.
struct Leaders {
  int turn = 0;     ///< counts through its leaders
  int root = -1;    ///< a rank that speaks for its own node
  int facing = -1;  ///< if set, its leaders have a stretch of the nodes each, and it is the one with this node
};

/// A hop's latency, and a message's overhead, as the bytes that a link carries in that time. Links from gigabit
/// Ethernet to InfiniBand differ far less in these than in their speed.
struct Prices {
  double latency_bytes = 16 * kib;
  double overhead_bytes = kib;

  static Prices from_seconds(double latency, double overhead, double per_byte) {
    // Headers take this much even where messages take no time.
    constexpr double least_bytes = 256;
    return {std::max(latency / per_byte, least_bytes), std::clamp<double>(overhead / per_byte, least_bytes, 16 * kib)};
  }

  friend bool operator==(const Prices&, const Prices&) = default;
};

/// How a communicator's ranks face the network. Nodes are numbered round the ring.
class NodeLayout {
 public:
  enum class Ring : bool { cheapest, by_rank };

  /// Ranks with the same `home` are on one node. Without `costs` all links and ranks count as alike.
  NodeLayout(std::span<const int> homes, const Costs* costs, Ring ring = Ring::cheapest);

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

  /// The members that are not slow, of which there is always one.
  std::span<const int> leaders(int node) const {
    return std::span(leaders_).subspan(leader_starts_[node], leader_starts_[node + 1] - leader_starts_[node]);
  }
  bool has_slow_ranks() const { return leaders_.size() < ranks_.size(); }
  bool is_slow(int rank) const { return has_slow_ranks() && !std::ranges::binary_search(leaders(node_of(rank)), rank); }

  int speaker(int node, const Leaders& cast) const {
    if (cast.root >= 0 && node_of(cast.root) == node) return cast.root;
    const std::span<const int> all = leaders(node);
    return cast.facing >= 0 ? all[static_cast<long>(cast.facing) * agents(node) / nodes()]
                            : all[cast.turn % all.size()];
  }
  /// How many of its leaders have a stretch of the nodes to face.
  int agents(int node) const { return std::min(narrow<int>(leaders(node).size()), nodes()); }

  /// Where each group of nodes starts, and where the last ends. A group is a site, or a node with the slow nodes that
  /// hang on it. Empty if there is only one level.
  std::span<const int> groups() const { return groups_; }

  /// Whether each node holds a stretch of ranks, and the ring has them in order.
  bool keeps_order() const { return keeps_order_; }

  const Prices& prices() const { return prices_; }

  /// The first leaders round the ring, with their groups, and the slow ranks.
  std::string describe() const;

 private:
  void price(const Costs& costs);

  std::vector<int> ranks_;
  std::vector<int> starts_{0};
  std::vector<int> node_of_;
  std::vector<int> leaders_;
  std::vector<int> leader_starts_{0};
  std::vector<int> groups_;
  int widest_ = 0;
  bool keeps_order_ = false;
  Prices prices_;
};

}  // namespace tutti
