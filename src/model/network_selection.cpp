#include "model/network_selection.hpp"

#include <cmath>

#include "base/assert.hpp"
#include "schedule/catalogue.hpp"

// Times are in bytes: what a link would carry meanwhile. A message of N bytes in segments of s takes
//
//     hops * latency + fill * s + load * (N - s) + (N / s) * messages * overhead

namespace tutti {
namespace {

double best_segment_bytes(double bytes, const Effort& effort, const Prices& prices) {
  // The subteam's two steps, before and after the network, are part of the pipeline that has to fill.
  const double depth = effort.fill - effort.load + 2;
  const double best = std::sqrt(bytes * effort.messages * prices.overhead_bytes / depth);
  const double least = prices.least_message_bytes * std::max(effort.messages / std::max(effort.load, 1.0), 1.0);
  return bytes / std::max(std::floor(bytes / std::max(best, least)), 1.0);
}

double time_of(double bytes, double segment_bytes, const Effort& effort, const Prices& prices) {
  return effort.hops * prices.latency_bytes + effort.fill * segment_bytes + effort.load * (bytes - segment_bytes) +
         bytes / segment_bytes * effort.messages * prices.overhead_bytes;
}

/// A torus has no switch that brings all nodes equally near, so a schedule that ignores it goes over many links.
Effort with_torus_detours(const NetworkShape& torus, Effort effort) {
  double links = 0;
  for (const NodeLine& line : torus.lines()) links += line.length / 4.0;
  const double detour = std::max((2 + links) / 3, 1.0);
  return {effort.hops * detour, effort.messages, effort.load * std::sqrt(detour), effort.fill * std::sqrt(detour)};
}

/// An alltoall that forwards cells has one leader per node, which also copies the whole row twice, and pads all nodes
/// to the largest. In any other alltoall the leaders of a node share the messages.
Effort with_leaders(Effort effort, const NetworkAlgorithm& algorithm, const NodeLayout& node_layout) {
  if (!algorithm.needs_equal_cells)
    return {effort.hops, effort.messages / node_layout.active_leaders(0), effort.load, effort.fill};
  const double padding = 1.0 * node_layout.widest() * node_layout.nodes() / node_layout.size();
  const double copies = 2 * others_share(node_layout.widest());
  return {effort.hops, effort.messages, (effort.load + copies) * padding, (effort.fill + copies) * padding};
}

}  // namespace

NetworkSelection choose_selection(const Demand& demand, const NodeLayout& node_layout, const Preferences& preferences) {
  std::string_view wanted = preferences.schedule;
  const auto bytes = static_cast<double>(demand.bytes);
  const bool is_long = bytes > 2 * std::max(preferences.prices.least_message_bytes, preferences.prices.latency_bytes);
  bool has_levels = !node_layout.groups().empty() && !demand.needs_order && works_on_a_vector(demand.collective);
  // Along a chain round the ring, data that flows in one direction crosses each slow link only once anyway.
  if (has_levels && is_long && demand.collective != Collective::allreduce) {
    has_levels = false;
    if (wanted == "auto") wanted = "chain";
  }
  const int nodes = has_levels ? narrow<int>(node_layout.groups().size()) - 1 : node_layout.nodes();
  const bool fits = preferences.shape != nullptr && preferences.shape->nodes() == nodes && !has_levels;
  const NetworkShape* shape = fits ? preferences.shape : nullptr;
  // If a row outgrows the scratch space, each part of it has to finish the whole schedule before the next can start.
  const bool has_waves = demand.collective == Collective::allgather || demand.collective == Collective::reduce_scatter;
  const double waves = has_waves ? bytes * static_cast<double>(areas_for(demand.collective)) /
                                       static_cast<double>(preferences.budget_bytes)
                                 : 0;

  NetworkSelection best;
  double least_time = 0;
  for (const auto& [collective, algorithm] : catalogue()) {
    if (collective != demand.collective || (demand.needs_order && !algorithm->keeps_order) ||
        !algorithm->runs_on(shape))
      continue;
    NetworkSelection selection{
        .algorithm = algorithm, .slices = algorithm->slices(nodes), .radix = preferences.knobs.radix};
    if (algorithm->uses(shape)) selection.shape = shape;
    Effort effort = selection.shape != nullptr ? algorithm->shaped_effort(*shape) : algorithm->effort(nodes);
    if (fits && selection.shape == nullptr && shape->kind() == NetworkShape::Kind::torus)
      effort = with_torus_detours(*shape, effort);
    if (has_levels) {
      selection.levels = Levels{collective, node_layout.groups(), algorithm, is_long};
      effort = effort + selection.levels->inner_effort();
    }
    const double segment_bytes = best_segment_bytes(bytes, effort, preferences.prices);
    selection.segment_bytes = preferences.knobs.piece_bytes > 0 ? preferences.knobs.piece_bytes
                                                                : static_cast<std::size_t>(std::ceil(segment_bytes));
    if (algorithm->name == wanted) return selection;
    if (collective == Collective::alltoall) effort = with_leaders(effort, *algorithm, node_layout);
    const double time = std::max(time_of(bytes, segment_bytes, effort, preferences.prices),
                                 waves * effort.hops * preferences.prices.latency_bytes);
    if (best.algorithm != nullptr && time >= least_time) continue;
    best = selection;
    least_time = time;
  }
  return best;
}

std::size_t piece_bytes_between_ranks(std::size_t bytes, const Preferences& preferences) {
  if (preferences.knobs.piece_bytes > 0) return preferences.knobs.piece_bytes;
  return static_cast<std::size_t>(
      std::ceil(best_segment_bytes(static_cast<double>(bytes), {1, 1, 1, 1}, preferences.prices)));
}

bool reduces_flatly(std::size_t bytes, const NodeLayout& node_layout, const Preferences& preferences) {
  return node_layout.size() <= Position().radix && !node_layout.has_slow_ranks() &&
         static_cast<double>(bytes) <= preferences.prices.overhead_bytes;
}

bool goes_directly(std::size_t block_bytes, const NodeLayout& node_layout, const Preferences& preferences) {
  if (preferences.schedule != "auto") return preferences.schedule == "direct";
  return !node_layout.has_slow_ranks() &&
         static_cast<double>(block_bytes) >=
             std::clamp(4 * preferences.prices.overhead_bytes, 2.0 * kib, preferences.prices.most_relayed_bytes);
}

}  // namespace tutti
