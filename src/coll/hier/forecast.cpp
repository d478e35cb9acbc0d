#include "coll/hier/forecast.hpp"

#include "model/replay.hpp"
#include "schedule/catalogue.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/select/hier_algorithms.hpp"

namespace tutti {
namespace {

std::optional<double> forecast_on_node(const Model& model, const Situation& situation, const Settings& settings,
                                       const Occasion& call, const Method& method) {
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
Schedule straight_between(Collective collective, Seat seat) {
  for (int distance = 1; distance < seat.nodes; ++distance) {
    if (flows(collective, seat.root, seat.at(-distance), seat.node)) co_yield Step::receive(seat.at(-distance), {0, 1});
    if (flows(collective, seat.root, seat.node, seat.at(distance))) co_yield Step::send(seat.at(distance), {0, 1});
  }
}

/// What the busiest rank copies by itself, as it packs a segment's row and unpacks it.
double packed_bytes(Collective scheduled, const Passage& passage, int ranks) {
  using enum Collective;
  const double row_bytes = static_cast<double>(passage.row_bytes) / passage.segments;
  // In a team the stages have the copy that a rank alone makes in their place.
  const double alone = ranks == 1 ? 1 : 0;
  if (scheduled == alltoall) return row_bytes * ((2 + 2 * alone) / ranks + 2.0 / passage.leaders);
  return row_bytes * ((works_on_a_vector(scheduled) ? 0 : 1) + (is_reduction(scheduled) ? alone : 0));
}

/// What a node's ranks do with one segment before and after it crosses the network.
double stage_seconds(const Model& model, const Situation& situation, const Settings& settings, Collective scheduled,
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
  return up + (deals_blocks(scheduled) ? stage(scatter, block_bytes) : stage(bcast, row_bytes));
}

std::optional<double> forecast_between_nodes(const Model& model, const Venue& venue, const Settings& settings,
                                             const Occasion& call, const Method& method) {
  const Level& network = model[Tier::network];
  if (!network.is_measured() || method.algorithm == delegated_way.name) return std::nullopt;
  const TunedRule rule{.method = method};
  const Passage passage = plan_passage(venue, call, orders_under(settings, &rule, {}, venue.network_shape));
  const Collective scheduled = scheduled_as(call.collective);
  const auto generate = [&](Seat seat) {
    return passage.tactic ? passage.tactic->generate(seat) : straight_between(scheduled, seat);
  };
  const double wire = replay(network, {.generate = generate,
                                       .nodes = passage.nodes,
                                       .cells = passage.cells,
                                       .row_bytes = static_cast<double>(passage.row_bytes),
                                       .segments = passage.segments,
                                       .lanes = passage.lanes,
                                       .leaders = passage.leaders});
  return with_stages(wire, passage, model, venue, settings, call);
}

}  // namespace

double with_stages(double wire, const Passage& passage, const Model& model, const Venue& venue,
                   const Settings& settings, const Occasion& call) {
  if (!passage.tactic || passage.nodes > venue.nodes) return wire;
  const Collective scheduled = scheduled_as(call.collective);
  const Situation& node = venue.situation;
  const double stages = model[node.tier][Term::copy](packed_bytes(scheduled, passage, node.ranks)) +
                        stage_seconds(model, node, settings, scheduled, passage.row_bytes / passage.segments,
                                      call.block_bytes / passage.segments);
  return std::max(wire + stages, stages * passage.segments);
}

std::optional<double> forecast(const Model& model, const Venue& venue, const Settings& settings, const Occasion& call,
                               const Method& method) {
  if (method.is_host()) return std::nullopt;
  return venue.nodes > 1 ? forecast_between_nodes(model, venue, settings, call, method)
                         : forecast_on_node(model, venue.situation, settings, call, method);
}

}  // namespace tutti
