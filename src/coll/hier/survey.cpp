#include "coll/hier/survey.hpp"

#include "base/error.hpp"
#include "transport/probe.hpp"
#include "coll/hier/vectors.hpp"

namespace tutti {
namespace {

/// Each rank of `node` is timed against the first of `partner`. `seconds` has two entries per rank: out and in.
void time_ranks(Play& play, int node, int partner, std::span<float> seconds) {
  const int reference = play.lineup.members(partner).front();
  for (const int rank : play.lineup.members(node)) {
    if (play.rank == rank) seconds[2 * rank + 1] = probe_link(play.executor, rank, reference).seconds_per_byte;
    if (play.rank == reference) seconds[2 * rank] = probe_link(play.executor, reference, rank).seconds_per_byte;
  }
}

std::vector<float> survey_ranks(Play& play) {
  const Lineup& lineup = play.lineup;
  std::vector<float> seconds(2 * lineup.size());
  if (lineup.widest() > 1) {
    const int lower = play.node / 2 * 2;
    const int last = lineup.nodes() - 1;
    if (lower < last) {
      time_ranks(play, lower, lower + 1, seconds);
      time_ranks(play, lower + 1, lower, seconds);
    }
    if (last % 2 == 0) time_ranks(play, last, 0, seconds);
    maximize(play, seconds);
  }
  std::vector<float> slowness(lineup.size(), 1);
  for (int node = 0; node < lineup.nodes() && lineup.widest() > 1; ++node) {
    for (const int way : {0, 1}) {
      const auto seconds_of = [&](int rank) { return seconds[2 * rank + way]; };
      const float best = seconds_of(std::ranges::min(lineup.members(node), {}, seconds_of));
      for (const int rank : lineup.members(node)) slowness[rank] = std::max(slowness[rank], seconds_of(rank) / best);
    }
  }
  return slowness;
}

}  // namespace

float time_one_link(Play& play) {
  float seconds_per_byte = 0;
  if (play.node < 2 && play.rank == play.lineup.speaker(play.node, {}))
    seconds_per_byte = probe_link(play.executor, play.rank, play.lineup.speaker(1 - play.node, {})).seconds_per_byte;
  maximize(play, {&seconds_per_byte, 1});
  return seconds_per_byte;
}

Costs survey_links(Play& play) {
  const Lineup& lineup = play.lineup;
  const int nodes = lineup.nodes();
  if (nodes > Costs::most_hosts)
    throw Error("links are timed for up to " + std::to_string(Costs::most_hosts) + " nodes");
  Costs costs{.hosts = nodes, .slowness = survey_ranks(play)};
  for (int rank = 0; rank < lineup.size(); ++rank) costs.host_of.push_back(lineup.node_of(rank));

  const auto fastest_on = [&](int node) {
    return std::ranges::min(lineup.members(node), {}, [&](int rank) { return costs.slowness[rank]; });
  };
  std::vector<Link> links(static_cast<std::size_t>(nodes) * nodes);
  for (int round = 0; round < nodes && play.rank == fastest_on(play.node); ++round) {
    if (const int other = (round - play.node + nodes) % nodes; other != play.node)
      links[other * nodes + play.node] = probe_link(play.executor, play.rank, fastest_on(other));
  }
  maximize(play, {reinterpret_cast<float*>(links.data()), 2 * links.size()});
  costs.links = std::make_shared<const std::vector<Link>>(std::move(links));
  return costs;
}

}  // namespace tutti
