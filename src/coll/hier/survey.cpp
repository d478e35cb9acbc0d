#include "coll/hier/survey.hpp"

#include "base/error.hpp"
#include "coll/hier/vectors.hpp"
#include "transport/probe.hpp"

namespace tutti {
namespace {

/// Each rank of `node` is timed against the first of `partner`. `seconds` has two entries per rank: out and in.
void time_ranks(HierContext& context, int node, int partner, std::span<float> seconds) {
  const int reference = context.node_layout.members(partner).front();
  for (const int rank : context.node_layout.members(node)) {
    if (context.rank == rank) seconds[2 * rank + 1] = probe_link(context.executor, rank, reference).seconds_per_byte;
    if (context.rank == reference) seconds[2 * rank] = probe_link(context.executor, reference, rank).seconds_per_byte;
  }
}

std::vector<float> survey_ranks(HierContext& context) {
  const NodeLayout& node_layout = context.node_layout;
  std::vector<float> seconds(2 * node_layout.size());
  if (node_layout.widest() > 1) {
    const int lower = context.node / 2 * 2;
    const int last = node_layout.nodes() - 1;
    if (lower < last) {
      time_ranks(context, lower, lower + 1, seconds);
      time_ranks(context, lower + 1, lower, seconds);
    }
    if (last % 2 == 0) time_ranks(context, last, 0, seconds);
    maximize(context, seconds);
  }
  std::vector<float> slowness(node_layout.size(), 1);
  for (int node = 0; node < node_layout.nodes() && node_layout.widest() > 1; ++node) {
    for (const int direction : {0, 1}) {
      const auto seconds_of = [&](int rank) { return seconds[2 * rank + direction]; };
      const float best = seconds_of(std::ranges::min(node_layout.members(node), {}, seconds_of));
      for (const int rank : node_layout.members(node))
        slowness[rank] = std::max(slowness[rank], seconds_of(rank) / best);
    }
  }
  return slowness;
}

}  // namespace

float time_one_link(HierContext& context) {
  float seconds_per_byte = 0;
  if (context.node < 2 && context.rank == context.node_layout.leader_for(context.node, {}))
    seconds_per_byte = probe_link(context.executor, context.rank, context.node_layout.leader_for(1 - context.node, {}))
                           .seconds_per_byte;
  maximize(context, {&seconds_per_byte, 1});
  return seconds_per_byte;
}

Costs survey_links(HierContext& context) {
  const NodeLayout& node_layout = context.node_layout;
  const int nodes = node_layout.nodes();
  if (nodes > Costs::most_hosts)
    throw Error("links are timed for up to " + std::to_string(Costs::most_hosts) + " nodes");
  Costs costs{.hosts = nodes, .slowness = survey_ranks(context)};
  for (int rank = 0; rank < node_layout.size(); ++rank) costs.host_of.push_back(node_layout.node_of(rank));

  const auto fastest_on = [&](int node) {
    return std::ranges::min(node_layout.members(node), {}, [&](int rank) { return costs.slowness[rank]; });
  };
  std::vector<Link> links(static_cast<std::size_t>(nodes) * nodes);
  for (int round = 0; round < nodes && context.rank == fastest_on(context.node); ++round) {
    if (const int other = (round - context.node + nodes) % nodes; other != context.node)
      links[other * nodes + context.node] = probe_link(context.executor, context.rank, fastest_on(other));
  }
  maximize(context, {reinterpret_cast<float*>(links.data()), 2 * links.size()});
  costs.links = std::make_shared<const std::vector<Link>>(std::move(links));
  return costs;
}

}  // namespace tutti
