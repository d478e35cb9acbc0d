#include "coll/select/forecast.hpp"

#include "coll/select/algorithms.hpp"
#include "coll/select/hier_algorithms.hpp"
#include "model/replay.hpp"
#include "schedule/catalogue.hpp"

namespace tutti {
namespace {

std::optional<double> forecast_on_node(const Model& model, const Situation& situation, const Settings& settings,
                                       const CallShape& call, const Method& method) {
  const Level& level = model[situation.tier];
  if (!level.is_measured()) return std::nullopt;
  const Load load{plain_form(call.collective), static_cast<double>(situation.ranks),
                  static_cast<double>(call.block_bytes), method.knobs};
  std::optional<double> least;
  for (const std::string_view name : method.algorithm == "auto" ? default_algorithms(situation, settings, call)
                                                                : std::vector<std::string_view>{method.algorithm}) {
    const Work work = find_algorithm(call.collective, name).algorithm->traits.work(load);
    if (level[work.path].empty()) continue;
    const double seconds = time_on_node(level, work, method.knobs);
    least = std::min(least.value_or(seconds), seconds);
  }
  return least;
}

/// Every block goes from its sender's node straight to its receiver's.
Schedule straight_between(Collective collective, Position position) {
  for (int distance = 1; distance < position.nodes; ++distance) {
    if (flows(collective, position.root, position.at(-distance), position.node))
      co_yield Step::receive(position.at(-distance), {0, 1});
    if (flows(collective, position.root, position.node, position.at(distance)))
      co_yield Step::send(position.at(distance), {0, 1});
  }
}

/// What the busiest rank copies by itself, as it packs a segment's row and unpacks it.
double packed_bytes(Collective scheduled, const HierPlan& plan, int ranks) {
  using enum Collective;
  const double row_bytes = static_cast<double>(plan.row_bytes) / plan.segments;
  // A rank that is alone on its node makes a copy that a subteam's collectives would otherwise include.
  const double alone = ranks == 1 ? 1 : 0;
  if (scheduled == alltoall) return row_bytes * ((2 + 2 * alone) / ranks + 2.0 / plan.leaders);
  return row_bytes * ((works_on_a_vector(scheduled) ? 0 : 1) + (is_reduction(scheduled) ? alone : 0));
}

/// The seconds that a subteam spends on one segment, before and after it crosses the network.
double subteam_seconds(const Model& model, const Situation& situation, const Settings& settings, Collective scheduled,
                       std::size_t row_bytes, std::size_t block_bytes) {
  using enum Collective;
  const auto stage = [&](Collective collective, std::size_t bytes) {
    return situation.ranks > 1 ? forecast_on_node(model, situation, settings, {collective, bytes}, {}).value_or(0) : 0;
  };
  if (scheduled == alltoall) return 2 * stage(alltoall, row_bytes / situation.ranks / situation.ranks);
  const double up = is_reduction(scheduled)                         ? stage(reduce, row_bytes)
                    : scheduled == gather || scheduled == allgather ? stage(gather, block_bytes)
                                                                    : 0;
  if (scheduled == reduce || scheduled == gather) return up;
  return up + (has_block_per_reader(scheduled) ? stage(scatter, block_bytes) : stage(bcast, row_bytes));
}

std::optional<double> forecast_between_nodes(const Model& model, const Placement& placement, const Settings& settings,
                                             const CallShape& call, const Method& method) {
  const Level& network = model[Tier::network];
  if (!network.is_measured() || method.algorithm == delegated_algorithm.name) return std::nullopt;
  const TunedRule rule{.method = method};
  const HierPlan plan =
      plan_across_nodes(placement, call, preferences_under(settings, &rule, {}, placement.network_shape));
  const Collective scheduled = scheduled_as(call.collective);
  const auto generate = [&](Position position) {
    return plan.selection ? plan.selection->generate(position) : straight_between(scheduled, position);
  };
  const double wire = replay(network, {.generate = generate,
                                       .nodes = plan.nodes,
                                       .cells = plan.cells,
                                       .row_bytes = static_cast<double>(plan.row_bytes),
                                       .segments = plan.segments,
                                       .lanes = plan.lanes,
                                       .leaders = plan.leaders});
  return with_node_phases(wire, plan, model, placement, settings, call);
}

}  // namespace

double with_node_phases(double wire, const HierPlan& plan, const Model& model, const Placement& placement,
                        const Settings& settings, const CallShape& call) {
  if (!plan.selection || plan.nodes > placement.nodes) return wire;
  const Collective scheduled = scheduled_as(call.collective);
  const Situation& node = placement.situation;
  const double stages = model[node.tier][Term::copy](packed_bytes(scheduled, plan, node.ranks)) +
                        subteam_seconds(model, node, settings, scheduled, plan.row_bytes / plan.segments,
                                        call.block_bytes / plan.segments);
  return std::max(wire + stages, stages * plan.segments);
}

std::optional<double> forecast(const Model& model, const Placement& placement, const Settings& settings,
                               const CallShape& call, const Method& method) {
  if (method.is_host()) return std::nullopt;
  return placement.nodes > 1 ? forecast_between_nodes(model, placement, settings, call, method)
                             : forecast_on_node(model, placement.situation, settings, call, method);
}

}  // namespace tutti
