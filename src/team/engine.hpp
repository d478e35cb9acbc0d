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
};

/// Finds out how crowded the node is and maps its arena. Collective: on failure all ranks throw the same Error.
NodeSeat join_node(Bootstrap& node, const Settings& settings);

/// What the teams of one rank have in common. Thread-safe.
class Engine {
 public:
  Engine(Settings settings, const NodeSeat& seat, void (*poll_host)());

  const Settings& settings() const { return settings_; }
  RingPool& rings() { return rings_; }
  Waiter::Options waiting() const { return waiting_; }
  bool crowded() const { return any_crowded_; }

  /// The plan for teams of this size. It lives as long as the engine.
  const Plan& plan(int ranks);

  /// Calls served by teams that have ended, for each entry of the algorithm table.
  std::vector<std::uint64_t> calls();
  void add_calls(std::span<const std::uint64_t> calls);

 private:
  Settings settings_;
  RingPool rings_;
  Waiter::Options waiting_;
  bool any_crowded_;
  std::mutex mutex_;
  std::map<Situation, Plan> plans_;
  std::vector<std::uint64_t> calls_;
};

}  // namespace tutti
