#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/bootstrap.hpp"
#include "base/settings.hpp"
#include "base/waiter.hpp"
#include "node/ring_pool.hpp"
#include "team/plan.hpp"

namespace tutti {

/// This rank's place on its node, as the node's ranks have agreed it.
struct NodeSeat {
  int rank = 0;
  int size = 1;
  std::shared_ptr<const Segment> arena;
  bool crowded = false;      ///< this rank shares its CPUs
  bool any_crowded = false;  ///< some rank of the node does
  std::vector<Place> places;
  std::shared_ptr<const Peers> peers;
};

/// Finds out where the node's ranks run, and maps its arena and their heaps. Collective: on failure all ranks throw the
/// same Error.
NodeSeat join_node(Bootstrap& node, const Settings& settings, const OfferedHeap& heap = {});

/// What the teams of one rank have in common. Thread-safe.
class Engine {
 public:
  Engine(Settings settings, const NodeSeat& seat, void (*poll_host)());

  const Settings& settings() const { return settings_; }
  RingPool& rings() { return rings_; }
  Waiter::Options waiting() const { return waiting_; }

  /// For the team whose ranks own these rings.
  Surroundings surroundings_of(std::span<Ring* const> team) const;
  Situation situation_in(const Surroundings& team) const;

  /// It lives as long as the engine.
  const Plan& plan(const Situation& situation);

  /// Calls served by teams that have ended, for each entry of the algorithm table.
  std::vector<std::uint64_t> calls();
  void add_calls(std::span<const std::uint64_t> calls);

 private:
  Settings settings_;
  RingPool rings_;
  Waiter::Options waiting_;
  NodeSeat seat_;
  std::mutex mutex_;
  std::map<Situation, Plan> plans_;
  std::vector<std::uint64_t> calls_;
};

}  // namespace tutti
