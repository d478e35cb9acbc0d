#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "model/work.hpp"
#include "topology/morton.hpp"
#include "topology/shares.hpp"
#include "topology/tree.hpp"

namespace tutti {

/// One rank's peers in the algorithms that follow the node's topology. Data goes towards the root on an `inward` tree,
/// and away from it on the `outward` tree.
struct TreePeers {
  TreePeers(std::span<const Place> places, int rank)
      : by_place(places),
        by_rank(std::vector<Place>(places.size())),
        inward(by_place, rank, usual_fan_in),
        outward(by_place, rank, usual_fan_out),
        inward_by_rank(by_rank, rank, usual_fan_in),
        shares(by_place, rank),
        cells(morton_stretch(by_place.all().size(), by_place.position_of(rank))),
        rank_(rank) {
    for (Cell& cell : cells) {
      cell.from = by_place.rank_at(cell.from);
      cell.to = by_place.rank_at(cell.to);
    }
  }
  TreePeers(const TreePeers&) = delete;
  TreePeers& operator=(const TreePeers&) = delete;

  /// The tree over the groups of `usual` with a tuned radix, built when first needed. `usual` itself if `radix` is 0.
  const Tree& with_radix(const Tree& usual, int radix) {
    if (radix == 0) return usual;
    return tuned_.try_emplace({&usual.grouping(), radix}, usual.grouping(), rank_, radix).first->second;
  }

  /// For operators that need not commute, built when first needed.
  const Shares& shares_by_rank() {
    return shares_by_rank_ ? *shares_by_rank_ : shares_by_rank_.emplace(by_rank, rank_);
  }

  Grouping by_place;
  Grouping by_rank;
  Tree inward;
  Tree outward;
  Tree inward_by_rank;  ///< for operators that need not commute
  Shares shares;
  std::vector<Cell> cells;

 private:
  int rank_;
  std::optional<Shares> shares_by_rank_;
  std::map<std::pair<const Grouping*, int>, Tree> tuned_;
};

}  // namespace tutti
