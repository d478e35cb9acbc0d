#include "gpu/schedule.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/assert.hpp"

namespace tutti::gpu {
namespace {

class Planner {
 public:
  Planner(const Wiring& wiring, std::vector<Step>& steps)
      : wiring_(wiring), groups_(wiring.groups()), duties_(wiring.ranks), steps_(steps) {}

  int widest_group() const { return std::ranges::max(groups_, {}, &Wiring::Group::size).size(); }
  const Wiring::Group& group_of(int rank) const { return groups_[index_of_group(rank)]; }

  void allreduce(int cell) {
    const std::vector<int> owners = owners_from(groups_[0].first + cell % groups_[0].size());
    const int last = reduce_along(owners, cell);
    steps_.back().to = outputs_beyond(owners, last, last, cell);
    steps_.back().to.push_back({owners[last], Store::output, cell});
    spread(owners, last, last, cell);
  }

  void reduce_scatter(int rank) {
    reduce_along(owners_from(rank), rank);
    steps_.back().to = {{rank, Store::output, rank}};
  }

  void allgather(int rank) {
    const std::vector<int> owners = owners_from(rank);
    const int home = index_of_group(rank);
    steps_.push_back({0, rank, {{rank, Store::input, rank}}, outputs_beyond(owners, home, home, rank)});
    steps_.back().to.push_back({rank, Store::output, rank});
    spread(owners, home, 0, rank);
  }

  /// The root owns no cell, since its links have to carry the whole message anyway.
  void bcast(int root, int cell) {
    const Wiring::Group& group = group_of(root);
    const int others = std::max(group.size() - 1, 1);
    const int owner = group.first + (root - group.first + 1 + cell % others) % group.size();
    const std::vector<int> owners = owners_from(owner);
    const int home = index_of_group(root);
    const Location kept{owner, Store::output, cell};
    const int phase = owner != root ? 1 : 0;
    if (owner != root) steps_.push_back({0, owner, {{root, Store::output, cell}}, {kept}});
    std::vector<Location> targets = outputs_beyond(owners, home, home, cell);
    std::erase_if(targets, [&](const Location& location) { return location.rank == root; });
    if (!targets.empty()) steps_.push_back({phase, owner, {kept}, targets});
    spread(owners, home, phase, cell);
  }

  void alltoall(int from, int to) {
    const auto quality = [&](int worker) {
      return std::min(wiring_.between(worker, from), wiring_.between(worker, to));
    };
    // Between equally good relays, pairs of ranks alternate between the sender's group and the receiver's.
    const auto merit = [&](int worker) {
      const bool is_turn = group_of(worker).has((from + to) % 2 == 0 ? from : to);
      return std::tuple(quality(worker), worker == to, is_turn, -duties_[worker]);
    };
    int worker = to;
    for (int relay = 0; relay < wiring_.ranks; ++relay) {
      if (merit(relay) > merit(worker)) worker = relay;
    }
    ++duties_[worker];
    steps_.push_back({0, worker, {{from, Store::input, to}}, {{to, Store::output, from}}});
  }

 private:
  int index_of_group(int rank) const {
    return narrow<int>(std::ranges::upper_bound(groups_, rank, {}, &Wiring::Group::end) - groups_.begin());
  }

  /// A cell's owner in each group, given the owner `first`. In each further group it is the rank with the best link to
  /// the previous owner, and of those the least busy.
  std::vector<int> owners_from(int first) {
    const int home = index_of_group(first);
    std::vector<int> owners(groups_.size(), first);
    for (const int way : {-1, 1}) {
      for (int group = home + way; group >= 0 && group < std::ssize(groups_); group += way) {
        const auto merit = [&](int rank) {
          return std::pair(wiring_.between(owners[group - way], rank), -duties_[rank]);
        };
        int& owner = owners[group] = groups_[group].first;
        for (int rank = owner; rank < groups_[group].end; ++rank) {
          if (merit(rank) > merit(owner)) owner = rank;
        }
        ++duties_[owner];
      }
    }
    return owners;
  }

  /// Adds the steps that reduce a cell from group to group. Returns the last group, whose step the caller gives its
  /// targets.
  int reduce_along(const std::vector<int>& owners, int cell) {
    for (int group = 0; group < std::ssize(groups_); ++group) {
      Step& step = steps_.emplace_back(Step{group, owners[group], {}, {{owners[group], Store::carry, cell}}});
      if (group > 0) step.from.push_back({owners[group - 1], Store::carry, cell});
      for (int rank = groups_[group].first; rank < groups_[group].end; ++rank)
        step.from.push_back({rank, Store::input, cell});
    }
    return narrow<int>(groups_.size()) - 1;
  }

  /// The outputs to which a group's owner forwards a cell that has come from the group `home`.
  std::vector<Location> outputs_beyond(const std::vector<int>& owners, int group, int home, int cell) const {
    std::vector<Location> locations;
    for (int rank = groups_[group].first; rank < groups_[group].end; ++rank) {
      if (rank != owners[group]) locations.push_back({rank, Store::output, cell});
    }
    if (group <= home && group > 0) locations.push_back({owners[group - 1], Store::output, cell});
    if (group >= home && group + 1 < std::ssize(groups_)) locations.push_back({owners[group + 1], Store::output, cell});
    return locations;
  }

  /// Adds the steps of the other groups' owners, once the owner in `home` has forwarded the cell in `phase`.
  void spread(const std::vector<int>& owners, int home, int phase, int cell) {
    for (int group = 0; group < std::ssize(groups_); ++group) {
      std::vector<Location> targets = outputs_beyond(owners, group, home, cell);
      if (group != home && !targets.empty())
        steps_.push_back(
            {phase + std::abs(group - home), owners[group], {{owners[group], Store::output, cell}}, targets});
    }
  }

  const Wiring& wiring_;
  std::vector<Wiring::Group> groups_;
  std::vector<int> duties_;
  std::vector<Step>& steps_;
};

}  // namespace

Schedule::Schedule(Collective collective, const Wiring& wiring, int root) : ranks(wiring.ranks) {
  using enum Collective;
  Planner planner(wiring, steps);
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
  for (const Step& step : steps) {
    phases = std::max(phases, step.phase + 1);
    for (const auto* locations : {&step.from, &step.to}) {
      for (const Location& location : *locations)
        is_possible &= wiring.between(step.worker, location.rank) != Link::none;
    }
  }
}

}  // namespace tutti::gpu
