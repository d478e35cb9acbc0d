#include "simulator/cluster.hpp"

#include <cmath>

#include "coll/hier/blocks.hpp"
#include "coll/hier/direct.hpp"
#include "coll/select/forecast.hpp"
#include "coll/select/hier_algorithms.hpp"
#include "schedule/catalogue.hpp"

namespace tutti::tools {
namespace {

using Weight = std::function<double(int from, int to)>;

/// Uneven blocks are counted in cells of this share of their mean.
constexpr int cells_per_block = 64;

const Settings& usual_settings() {
  static const Settings settings;
  return settings;
}

std::size_t budget_bytes() { return Scratch::budget_for(usual_settings().scratch_bytes); }

Model model_of_a_node() {
  Model model;
  Level& level = model[Tier::cache];
  level[Term::latency].add(0, NodeCosts::latency_seconds);
  for (const Term term : {Term::flag, Term::flag_both, Term::staged, Term::staged_both, Term::copy}) {
    level[term].add(0, 0);
    level[term].add(NodeCosts::bytes_per_second, 1);
  }
  return model;
}

HierPlan plan_of(const Placement& placement, const CallShape& call, const Method& method) {
  const TunedRule rule{.method = method};
  return plan_across_nodes(placement, call, preferences_under(usual_settings(), &rule, {}, placement.network_shape));
}

/// The messages of `run_direct`, with all that two nodes have for each other as one.
Schedule meetings(Collective collective, Position position, int window, const Weight& weight) {
  const auto cells = [&](int from, int to) {
    return Cells{0, flows(collective, position.root, from, to)
                        ? static_cast<int>(std::lround(cells_per_block * weight(from, to)))
                        : 0};
  };
  const bool meets_all = !has_root(collective) || position.node == position.root;
  for (int round = 0; round < (meets_all ? rounds_among(position.nodes) : 1); ++round) {
    if (const int peer = meets_all ? partner_in(round, position.node, position.nodes) : position.root;
        peer != position.node) {
      co_yield Step::receive(peer, cells(peer, position.node));
      co_yield Step::send(peer, cells(position.node, peer));
    }
    if ((round + 1) % window == 0) co_yield Step::wait();
  }
}

Schedule on_line(NodeLine line, int party, Schedule schedule) {
  return among(std::move(schedule), [=](int place) { return line.at(place, party); });
}

Pattern direct_pattern(const CallShape& call, const HierPlan& plan, NodeLine line, const Weight& weight) {
  const int width = plan.leaders;
  const bool is_rooted = has_root(call.collective);
  // A rank has a piece under way on each lane, and meets the ranks of a node one after the other.
  const int window = std::max(plan.lanes * (is_rooted ? 1 : width) / plan.segments, 1);
  return {
      .generate =
          [=, &weight](int party, int) {
            return on_line(line, party, meetings(call.collective, {line.place_of(party), line.length}, window, weight));
          },
      .cell_bytes = static_cast<double>(call.block_bytes) * width * (is_rooted ? 1 : width) / cells_per_block,
      .bundle = static_cast<double>(plan.segments),
      .cpus = is_rooted ? 1 : width,
      .is_in_step = !is_rooted,
      .waits_for_peer = !is_rooted && plan.segments > plan.lanes * width};
}

Pattern scheduled_pattern(const HierPlan& plan, NodeLine line) {
  return {
      .generate =
          [=](int party, int segment) {
            const Position position{line.place_of(party), line.length, 0, plan.cells, Position::variant_of(segment)};
            return on_line(line, party, plan.selection->generate(position));
          },
      .cell_bytes = static_cast<double>(plan.row_bytes) / plan.segments / plan.cells,
      .segments = plan.segments,
      .lanes = plan.lanes,
      .cpus = plan.leaders,
      .is_in_step = plan.selection->algorithm->is_in_step};
}

/// Whether the ranks cannot know each other's sizes, and so start with parcels.
bool has_parcels(Collective collective) {
  const Collective plain = plain_form(collective);
  return collective != plain && (has_root(plain) || plain == Collective::alltoall);
}

const Method direct_method{std::string(direct_algorithm.name)};

}  // namespace

Placement Network::placement(const Hardware& hardware) const {
  return {{.ranks = hardware.ranks_per_node, .is_subteam = true},
          hardware.nodes * hardware.ranks_per_node,
          hardware.nodes,
          graph.shape.nodes() == hardware.nodes ? graph.shape : NetworkShape()};
}

SimulatedJob::SimulatedJob(const Hardware& parts, const Network& network, Flows& flows)
    : hardware(parts), flows_(flows), placement_(network.placement(parts)) {}

Estimate SimulatedJob::collective(const CallShape& call, const Method& method, std::optional<NodeLine> line) {
  Placement placement = placement_;
  if (line && line->length < placement.nodes)
    placement = {placement.situation, line->length * hardware.ranks_per_node, line->length};
  if (placement.nodes == 1) return {forecast(model_of_a_node(), placement, usual_settings(), call, {}).value_or(0)};
  if (has_parcels(call.collective)) {
    const Collective plain = plain_form(call.collective);
    const std::size_t room = UnevenBlocks::room_for(plain, placement.ranks, call.block_bytes, budget_bytes());
    // Only blocks that fit make the next call's parcels grow.
    const bool is_empty = !has_root(plain) && call.block_bytes > room;
    Estimate total = collective({plain, UnevenBlocks::fragment_header_bytes + (is_empty ? 0 : room)}, {}, line);
    if (call.block_bytes > room) total.add(collective({plain, call.block_bytes}, direct_method, line));
    return total;
  }

  const HierPlan plan = plan_of(placement, call, method);
  const NodeLine parties{plan.nodes, line ? line->stride : 1};
  const Weight even = [](int, int) { return 1; };
  Pattern pattern = plan.selection ? scheduled_pattern(plan, parties) : direct_pattern(call, plan, parties, even);
  pattern.parties_per_node = plan.nodes / placement.nodes;
  pattern.parties = hardware.nodes / placement.nodes * plan.nodes;
  Estimate total = time(pattern);
  total.seconds = with_node_phases(total.seconds, plan, model_of_a_node(), placement, usual_settings(), call);
  latest_algorithm = plan.algorithm();
  return total;
}

Estimate SimulatedJob::uneven_alltoall(double mean_bytes, const Weight& weight) {
  const CallShape call{Collective::alltoall, static_cast<std::size_t>(std::ceil(mean_bytes))};
  // The parcels follow the longer blocks of the call before.
  const std::size_t room =
      UnevenBlocks::room_for(call.collective, placement_.ranks, 4 * call.block_bytes, budget_bytes());
  Estimate total = collective({call.collective, UnevenBlocks::fragment_header_bytes + room});
  const Weight if_long = [&](int from, int to) {
    const double share = weight(from, to);
    return share * mean_bytes > static_cast<double>(room) ? share : 0;
  };
  Pattern pattern = direct_pattern(call, plan_of(placement_, call, direct_method), {placement_.nodes}, if_long);
  pattern.parties = placement_.nodes;
  total.add(time(pattern));
  return total;
}

std::string_view way_of(const Placement& placement, const CallShape& call, const Method& method) {
  return plan_of(placement, call, method).algorithm();
}

}  // namespace tutti::tools
