#include "gpu/schedule.hpp"

#include <algorithm>
#include <numeric>

namespace tutti::gpu {
namespace {

class Planner {
 public:
  Planner(const Wiring& wiring, std::vector<Leg>& legs)
      : wiring_(wiring), groups_(wiring.groups()), duties_(wiring.ranks), legs_(legs) {}

  int widest_group() const { return std::ranges::max(groups_, {}, &Wiring::Group::size).size(); }
  const Wiring::Group& group_of(int rank) const { return groups_[index_of_group(rank)]; }

  void allreduce(int cell) {
    const std::vector<int> keepers = keepers_from(groups_[0].first + cell % groups_[0].size());
    const int last = fold_along(keepers, cell);
    legs_.back().to = outputs_beyond(keepers, last, last, cell);
    legs_.back().to.push_back({keepers[last], Store::output, cell});
    spread(keepers, last, last, cell);
  }

  void reduce_scatter(int rank) {
    fold_along(keepers_from(rank), rank);
    legs_.back().to = {{rank, Store::output, rank}};
  }

  void allgather(int rank) {
    const std::vector<int> keepers = keepers_from(rank);
    const int home = index_of_group(rank);
    legs_.push_back({0, rank, {{rank, Store::input, rank}}, outputs_beyond(keepers, home, home, rank)});
    legs_.back().to.push_back({rank, Store::output, rank});
    spread(keepers, home, 0, rank);
  }

  /// The root keeps no cell, since its links have to carry the whole message as it is.
  void bcast(int root, int cell) {
    const Wiring::Group& group = group_of(root);
    const int others = std::max(group.size() - 1, 1);
    const int keeper = group.first + (root - group.first + 1 + cell % others) % group.size();
    const std::vector<int> keepers = keepers_from(keeper);
    const int home = index_of_group(root);
    const Spot kept{keeper, Store::output, cell};
    const int phase = keeper != root ? 1 : 0;
    if (keeper != root) legs_.push_back({0, keeper, {{root, Store::output, cell}}, {kept}});
    std::vector<Spot> targets = outputs_beyond(keepers, home, home, cell);
    std::erase_if(targets, [&](const Spot& spot) { return spot.rank == root; });
    if (!targets.empty()) legs_.push_back({phase, keeper, {kept}, targets});
    spread(keepers, home, phase, cell);
  }

  void alltoall(int from, int to) {
    const auto quality = [&](int worker) {
      return std::min(wiring_.between(worker, from), wiring_.between(worker, to));
    };
    // Of two relays that are alike, the sender's and the receiver's take turns.
    const auto merit = [&](int worker) {
      const bool is_turn = group_of(worker).has((from + to) % 2 == 0 ? from : to);
      return std::tuple(quality(worker), worker == to, is_turn, -duties_[worker]);
    };
    int worker = to;
    for (int relay = 0; relay < wiring_.ranks; ++relay) {
      if (merit(relay) > merit(worker)) worker = relay;
    }
    ++duties_[worker];
    legs_.push_back({0, worker, {{from, Store::input, to}}, {{to, Store::output, from}}});
  }

 private:
  int index_of_group(int rank) const {
    return static_cast<int>(std::ranges::upper_bound(groups_, rank, {}, &Wiring::Group::end) - groups_.begin());
  }

  /// A cell's keeper in each group, given one. The next is the best linked, and of those the least busy.
  std::vector<int> keepers_from(int first) {
    const int home = index_of_group(first);
    std::vector<int> keepers(groups_.size(), first);
    for (const int way : {-1, 1}) {
      for (int group = home + way; group >= 0 && group < std::ssize(groups_); group += way) {
        const auto merit = [&](int rank) {
          return std::pair(wiring_.between(keepers[group - way], rank), -duties_[rank]);
        };
        int& keeper = keepers[group] = groups_[group].first;
        for (int rank = keeper; rank < groups_[group].end; ++rank) {
          if (merit(rank) > merit(keeper)) keeper = rank;
        }
        ++duties_[keeper];
      }
    }
    return keepers;
  }

  /// Returns the last group, whose leg is the latest and has yet to be given its targets.
  int fold_along(const std::vector<int>& keepers, int cell) {
    for (int group = 0; group < std::ssize(groups_); ++group) {
      Leg& leg = legs_.emplace_back(Leg{group, keepers[group], {}, {{keepers[group], Store::carry, cell}}});
      if (group > 0) leg.from.push_back({keepers[group - 1], Store::carry, cell});
      for (int rank = groups_[group].first; rank < groups_[group].end; ++rank)
        leg.from.push_back({rank, Store::input, cell});
    }
    return static_cast<int>(groups_.size()) - 1;
  }

  /// Whom a group's keeper hands a cell on to, which has come from the group `home`.
  std::vector<Spot> outputs_beyond(const std::vector<int>& keepers, int group, int home, int cell) const {
    std::vector<Spot> spots;
    for (int rank = groups_[group].first; rank < groups_[group].end; ++rank) {
      if (rank != keepers[group]) spots.push_back({rank, Store::output, cell});
    }
    if (group <= home && group > 0) spots.push_back({keepers[group - 1], Store::output, cell});
    if (group >= home && group + 1 < std::ssize(groups_)) spots.push_back({keepers[group + 1], Store::output, cell});
    return spots;
  }

  /// The legs of the other groups' keepers, once that of `home` has handed the cell on in `phase`.
  void spread(const std::vector<int>& keepers, int home, int phase, int cell) {
    for (int group = 0; group < std::ssize(groups_); ++group) {
      std::vector<Spot> targets = outputs_beyond(keepers, group, home, cell);
      if (group != home && !targets.empty())
        legs_.push_back(
            {phase + std::abs(group - home), keepers[group], {{keepers[group], Store::output, cell}}, targets});
    }
  }

  const Wiring& wiring_;
  std::vector<Wiring::Group> groups_;
  std::vector<int> duties_;
  std::vector<Leg>& legs_;
};

}  // namespace

Itinerary::Itinerary(Collective collective, const Wiring& wiring, int root) {
  using enum Collective;
  Planner planner(wiring, legs);
  cells = wiring.ranks;
  if (collective == allreduce) cells = planner.widest_group();
  if (collective == bcast) cells = std::max(planner.group_of(root).size() - 1, 1);
  for (int cell = 0; cell < cells; ++cell) {
    if (collective == allreduce) planner.allreduce(cell);
    if (collective == reduce_scatter) planner.reduce_scatter(cell);
    if (collective == allgather) planner.allgather(cell);
    if (collective == bcast) planner.bcast(root, cell);
    for (int to = 0; collective == alltoall && to < wiring.ranks; ++to) planner.alltoall(cell, to);
  }
  for (const Leg& leg : legs) {
    phases = std::max(phases, leg.phase + 1);
    for (const auto* spots : {&leg.from, &leg.to}) {
      for (const Spot& spot : *spots) is_possible &= wiring.between(leg.worker, spot.rank) != Link::none;
    }
  }
}

}  // namespace tutti::gpu
