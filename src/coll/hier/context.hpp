#pragma once

#include <tuple>

#include "coll/scratch.hpp"
#include "coll/segmentation.hpp"
#include "coll/select/team.hpp"
#include "kernels/device_memory.hpp"
#include "model/network_selection.hpp"

namespace tutti {

/// What a hierarchical team's algorithms work with: a node layout, the subteam of this rank's node, and the network.
class HierContext {
 public:
  /// `fingerprint` is always that of the hierarchical team's current call.
  HierContext(NodeLayout ranks, Team& node_team, Executor& network, const Fingerprint& fingerprint,
              const Settings& values, int own_rank);

  /// `choose_selection` under this call's preferences, cached for each collective.
  const NetworkSelection& choose(const Demand& demand);

  /// Cuts a call into segments that fit in half of the scratch space.
  Segmentation cut(const Segmentation::Needs& needs) const { return Segmentation::within(budget_bytes(), needs); }
  std::size_t budget_bytes() const { return Scratch::budget_for(settings.scratch_bytes); }

  /// Runs a collective among this node's ranks. `call` numbers them within the node.
  void on_node(Collective collective, Call call);
  void bcast_on_node(std::byte* data, std::size_t bytes, int root_rank);
  void reduce_on_node(const std::byte* input, std::byte* total, std::size_t bytes, const Reduction& reduction,
                      int root_rank);

  /// A lane's array for the offsets of this many cells. A lane carries one segment at a time through the pipeline.
  std::size_t* offsets(int lane, int cells);

  /// Starts this node's schedule on a vector, which lies in the first of the areas.
  void start_on_vector(const NetworkSelection& selection, std::size_t segment, int lane,
                       std::array<std::byte*, area_count> areas, std::size_t bytes, const Reduction& reduction,
                       Leaders leaders, int root_node);

  /// For each segment, calls `up(segment, lane)`, which brings the segment to its leader and may start its schedule,
  /// and `down(segment, lane)` once the schedule has ended. The node's ranks all make these calls in the same order,
  /// and the network moves other segments meanwhile.
  template <class Up, class Down>
  void pipeline(const Segmentation& cut, Up up, Down down) {
    const std::size_t lanes = cut.lanes;
    for (std::size_t next = 0; next < cut.segments + lanes; ++next) {
      const int lane = static_cast<int>(next % lanes);
      if (next >= lanes) {
        executor.await(lane);
        down(next - lanes, lane);
        if (staging != nullptr) staging->offer(cut.span(next - lanes).end());
      }
      if (next < cut.segments && staging != nullptr) staging->need(cut.span(next).end());
      if (next < cut.segments) up(next, lane);
      if (next + 1 < cut.segments) executor.advance();
    }
  }

  /// Marks the call as truncated if a block does not fit in `room`.
  void check_fit(std::size_t sent_bytes, const Buffer& room) {
    if (sent_bytes > room.bytes) status = Result::truncated;
  }

  const NodeLayout node_layout;
  Executor& executor;
  const Settings& settings;
  const int rank;
  const int node;

  // Of the current call.
  Preferences preferences;
  Result status = Result::ok;
  std::string_view algorithm;
  StagingPipeline* staging = nullptr;  ///< if set, the pipeline's segments are ranges of the call's own blocks

  /// Space for the arguments of a call on the subteam, by rank on the node.
  std::vector<Buffer> outgoing;
  std::vector<Buffer> incoming;

 private:
  Team& team_;
  const Fingerprint& fingerprint_;
  std::array<std::tuple<Demand, Preferences, NetworkSelection>, collective_count> latest_;
  std::array<std::vector<std::size_t>, Executor::most_lanes> offsets_;
};

/// Detaches the call's GPU staging pipeline while this object lives, so that an internal exchange does not drive it.
class WithoutStaging {
 public:
  explicit WithoutStaging(HierContext& context)
      : context_(context), staging_(std::exchange(context.staging, nullptr)) {}
  WithoutStaging(const WithoutStaging&) = delete;
  WithoutStaging& operator=(const WithoutStaging&) = delete;
  ~WithoutStaging() { context_.staging = staging_; }

 private:
  HierContext& context_;
  StagingPipeline* staging_;
};

}  // namespace tutti
