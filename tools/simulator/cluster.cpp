#include "simulator/cluster.hpp"

#include <cmath>

#include "schedule/catalogue.hpp"
#include "coll/hier/forecast.hpp"
#include "coll/hier/blocks.hpp"
#include "coll/hier/direct.hpp"
#include "coll/select/hier_algorithms.hpp"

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

Passage passage_of(const Venue& venue, const Occasion& call, const Method& method) {
  const TunedRule rule{.method = method};
  return plan_passage(venue, call, orders_under(usual_settings(), &rule, {}, venue.network_shape));
}

/// The messages of `run_direct`, with all that two nodes have for each other as one.
Schedule meetings(Collective collective, Seat seat, int window, const Weight& weight) {
  const auto cells = [&](int from, int to) {
    return Cells{0, flows(collective, seat.root, from, to)
                        ? static_cast<int>(std::lround(cells_per_block * weight(from, to)))
                        : 0};
  };
  const bool meets_all = !has_root(collective) || seat.node == seat.root;
  for (int round = 0; round < (meets_all ? rounds_among(seat.nodes) : 1); ++round) {
    if (const int peer = meets_all ? partner_in(round, seat.node, seat.nodes) : seat.root; peer != seat.node) {
      co_yield Step::receive(peer, cells(peer, seat.node));
      co_yield Step::send(peer, cells(seat.node, peer));
    }
    if ((round + 1) % window == 0) co_yield Step::wait();
  }
}

Schedule on_line(NodeLine line, int party, Schedule schedule) {
  return among(std::move(schedule), [=](int place) { return line.at(place, party); });
}

Pattern direct_pattern(const Occasion& call, const Passage& passage, NodeLine line, const Weight& weight) {
  const int width = passage.leaders;
  const bool is_rooted = has_root(call.collective);
  // A rank has a piece under way on each lane, and meets the ranks of a node one after the other.
  const int window = std::max(passage.lanes * (is_rooted ? 1 : width) / passage.segments, 1);
  return {
      .generate =
          [=, &weight](int party, int) {
            return on_line(line, party, meetings(call.collective, {line.place_of(party), line.length}, window, weight));
          },
      .cell_bytes = static_cast<double>(call.block_bytes) * width * (is_rooted ? 1 : width) / cells_per_block,
      .bundle = static_cast<double>(passage.segments),
      .cpus = is_rooted ? 1 : width,
      .is_in_step = !is_rooted,
      .waits_for_peer = !is_rooted && passage.segments > passage.lanes * width};
}

Pattern scheduled_pattern(const Passage& passage, NodeLine line) {
  return {.generate =
              [=](int party, int segment) {
                const Seat seat{line.place_of(party), line.length, 0, passage.cells, Seat::variant_of(segment)};
                return on_line(line, party, passage.tactic->generate(seat));
              },
          .cell_bytes = static_cast<double>(passage.row_bytes) / passage.segments / passage.cells,
          .segments = passage.segments,
          .lanes = passage.lanes,
          .cpus = passage.leaders,
          .is_in_step = passage.tactic->algorithm->is_in_step};
}

/// Whether the ranks cannot know each other's sizes, and so start with parcels.
bool has_parcels(Collective collective) {
  const Collective plain = plain_form(collective);
  return collective != plain && (has_root(plain) || plain == Collective::alltoall);
}

const Method direct_method{std::string(direct_way.name)};

}  // namespace

Venue Network::venue(const Hardware& hardware) const {
  return {{.ranks = hardware.ranks_per_node, .is_stage = true},
          hardware.nodes * hardware.ranks_per_node,
          hardware.nodes,
          graph.shape.nodes() == hardware.nodes ? graph.shape : NetworkShape()};
}

SimulatedJob::SimulatedJob(const Hardware& parts, const Network& network, Flows& flows)
    : hardware(parts), flows_(flows), venue_(network.venue(parts)) {}

Estimate SimulatedJob::collective(const Occasion& call, const Method& method, std::optional<NodeLine> line) {
  Venue venue = venue_;
  if (line && line->length < venue.nodes)
    venue = {venue.situation, line->length * hardware.ranks_per_node, line->length};
  if (venue.nodes == 1) return {forecast(model_of_a_node(), venue, usual_settings(), call, {}).value_or(0)};
  if (has_parcels(call.collective)) {
    const Collective plain = plain_form(call.collective);
    const std::size_t room = UnevenBlocks::room_for(plain, venue.ranks, call.block_bytes, budget_bytes());
    // Only blocks that fit make the next call's parcels grow.
    const bool is_empty = !has_root(plain) && call.block_bytes > room;
    Estimate total = collective({plain, UnevenBlocks::docket_bytes + (is_empty ? 0 : room)}, {}, line);
    if (call.block_bytes > room) total.add(collective({plain, call.block_bytes}, direct_method, line));
    return total;
  }

  const Passage passage = passage_of(venue, call, method);
  const NodeLine parties{passage.nodes, line ? line->stride : 1};
  const Weight even = [](int, int) { return 1; };
  Pattern pattern = passage.tactic ? scheduled_pattern(passage, parties) : direct_pattern(call, passage, parties, even);
  pattern.parties_per_node = passage.nodes / venue.nodes;
  pattern.parties = hardware.nodes / venue.nodes * passage.nodes;
  Estimate total = time(pattern);
  total.seconds = with_stages(total.seconds, passage, model_of_a_node(), venue, usual_settings(), call);
  latest_way = passage.way();
  return total;
}

Estimate SimulatedJob::uneven_alltoall(double mean_bytes, const Weight& weight) {
  const Occasion call{Collective::alltoall, static_cast<std::size_t>(std::ceil(mean_bytes))};
  // The parcels follow the longer blocks of the call before.
  const std::size_t room = UnevenBlocks::room_for(call.collective, venue_.ranks, 4 * call.block_bytes, budget_bytes());
  Estimate total = collective({call.collective, UnevenBlocks::docket_bytes + room});
  const Weight if_long = [&](int from, int to) {
    const double share = weight(from, to);
    return share * mean_bytes > static_cast<double>(room) ? share : 0;
  };
  Pattern pattern = direct_pattern(call, passage_of(venue_, call, direct_method), {venue_.nodes}, if_long);
  pattern.parties = venue_.nodes;
  total.add(time(pattern));
  return total;
}

std::string_view way_of(const Venue& venue, const Occasion& call, const Method& method) {
  return passage_of(venue, call, method).way();
}

}  // namespace tutti::tools
