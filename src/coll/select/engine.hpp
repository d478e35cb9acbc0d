#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/settings.hpp"
#include "base/waiter.hpp"
#include "coll/nbc/control_block.hpp"
#include "coll/select/plan.hpp"
#include "coll/shm/segment_pool.hpp"

namespace tutti {

/// This rank's place on its node.
struct NodePosition {
  int rank = 0;
  int size = 1;
  std::shared_ptr<const Arena> arena;  ///< may be null
  bool oversubscribed = false;         ///< this rank shares its CPUs, which selection takes into account
  bool yields = false;                 ///< this rank waits without spinning
  bool lines_migrate = false;
  bool reports_mismatches = true;   ///< as in Channel::Options
  bool has_buffers_in_heap = true;  ///< false if the heap holds none of the program's buffers
  std::vector<Place> places;
  std::shared_ptr<const Peers> peers;
  Heap* heap = nullptr;  ///< the heap that this rank's peers map
};

/// Facts about a rank that affect selection, or about a team, combined from those of its ranks.
struct Conditions {
  bool oversubscribed = false;  ///< true of any rank
  bool heaps = false;           ///< true of all ranks
  bool cma = false;             ///< true of all ranks
};

/// What selection knows of a team whose ranks run in these places.
Situation situation_of(std::span<const Place> places, Conditions conditions, const Settings& settings);

/// The part of a team that depends only on who its ranks are, and is expensive to build.
struct TeamState {
  std::vector<int> members;  ///< their ranks on the node
  Situation situation;
  const Plan& plan;
  Context context;
  /// The calls served by all teams that have used this state, for each entry of the algorithm table.
  std::vector<std::uint64_t> calls;
};

/// What the teams of one rank have in common. Thread-safe.
class Engine {
 public:
  Engine(Settings settings, const NodePosition& position, void (*poll_mpi)(), Tuning tuning = {});

  const Settings& settings() const { return settings_; }
  const Tuning& tuning() const { return tuning_; }
  const Waiter::Options& waiting() const { return channel_options_.waiting; }
  /// Only for a rank that has a segment.
  const Arena& arena() const { return *position_.arena; }
  SegmentPool& segments() { return segments_; }
  const Place& place() const { return position_.places[position_.rank]; }
  const SharedHeaps& shared_heaps() const { return shared_heaps_; }
  ControlBlocks& control_blocks() { return control_blocks_; }
  Conditions conditions() const {
    return {position_.oversubscribed, position_.peers->has_heaps && position_.has_buffers_in_heap,
            position_.peers->has_cma};
  }

  /// The state for the team whose ranks own these segments. It may be reused from an earlier team of the same ranks
  /// (see `put_away`).
  std::unique_ptr<TeamState> team_state(std::span<const ArenaIndex> segments, std::uint64_t first_call,
                                        Conditions conditions);
  void put_away(std::unique_ptr<TeamState> team_state);

  /// The plan lives as long as the engine.
  const Plan& plan(const Situation& situation);

  /// Calls served by teams that have ended, for each entry of the algorithm table.
  std::vector<std::uint64_t> calls();
  void add_calls(std::span<const std::uint64_t> calls);

 private:
  std::unique_ptr<TeamState> take_spare(std::span<const ArenaIndex> segments, std::uint64_t first_call);

  Settings settings_;
  Tuning tuning_;
  SegmentPool segments_;
  StagingPool staging_pool_;
  Channel::Options channel_options_;
  NodePosition position_;
  SharedHeaps shared_heaps_;
  ControlBlocks control_blocks_;
  std::mutex mutex_;
  std::map<Situation, Plan> plans_;
  std::vector<std::unique_ptr<TeamState>> spares_;  ///< the most recent last
  std::vector<std::uint64_t> calls_;
};

}  // namespace tutti
