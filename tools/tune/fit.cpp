#include "tune/fit.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "coll/select/forecast.hpp"
#include "tune/fit_network.hpp"
#include "tune/series.hpp"

namespace tutti::tools {
namespace {

using C = Collective;
void fit_within_node(Lab& lab, Tier tier, Level& level) {
  const Party pair{Party::Kind::pair, tier};
  const Situation& situation = lab.placement().situation;
  const auto beyond_latency = [&](const Sample& sample) { return sample.slowest - level[Term::latency](0); };
  Series series;
  series.add(pair, C::barrier, {"flag"}, {0},
             [&](double, const Sample& sample) { level[Term::latency].add(0, sample.slowest); });
  add_copies(series, level[Term::copy]);

  const auto add_path = [&](Term path, const Sizes& sizes) {
    const Method method{std::string(term_names[static_cast<std::size_t>(path)])};
    series.add(pair, C::bcast, method, sizes,
               [&, path](double bytes, const Sample& sample) { level[path].add(bytes, beyond_latency(sample)); });
    series.add(pair, C::allgather, method, sizes, [&, path](double bytes, const Sample& sample) {
      level[both_ways(path)].add(bytes, beyond_latency(sample) - level[Term::copy](bytes));
    });
  };
  add_path(Term::flag, {8, 256, 2 * kib});
  add_path(Term::staged, {8, 4 * kib, 32 * kib, 256 * kib, 2 * mib, 8 * mib});
  if (situation.all_in_heap) add_path(Term::direct, {4 * kib, 32 * kib, 256 * kib, 2 * mib, 8 * mib});
  if (situation.cma) add_path(Term::cma, {4 * kib, 128 * kib, 8 * mib});
  series.add(pair, C::reduce, {"staged"}, {8, 32 * kib, 2 * mib}, [&](double bytes, const Sample& sample) {
    level[Term::reduce].add(bytes, beyond_latency(sample) - level[Term::staged](bytes));
  });

  constexpr std::size_t long_bytes = 512 * kib;
  for (const std::uint32_t piece_bytes : {4 * kib, 16 * kib, 128 * kib}) {
    const Method method{"staged", {.piece_bytes = piece_bytes}};
    const double pieces = static_cast<double>(long_bytes) / piece_bytes;
    series.add(pair, C::bcast, method, {long_bytes}, [=, &level](double, const Sample& sample) {
      level[Term::piece].add(piece_bytes, sample.slowest / (pieces + 1));
    });
    series.add(pair, C::allgather, method, {long_bytes}, [=, &level](double bytes, const Sample& sample) {
      level[Term::piece_both].add(piece_bytes, (sample.slowest - level[Term::copy](bytes)) / pieces);
    });
  }
  series.run(lab);
}

/// On a busy machine a barrier takes time slices, beside which copying seems to be free.
bool has_costs(const Level& level) {
  return level[Term::latency](0) > 0 && level[Term::staged](2 * mib) > 0 && level[Term::staged_both](8 * mib) > 0 &&
         level[Term::copy](4 * mib) > 0;
}

/// What an alltoall of a whole node takes beyond the forecast from pairs is put down to its other ranks.
void fit_crowd_on_node(Lab& lab, Model& model) {
  const Placement node{lab.placement().situation};
  const auto others = static_cast<std::size_t>(node.ranks - 1);
  Curve crowd;
  Series series;
  for (const std::size_t total_bytes : {std::size_t{0}, 64 * kib, 2 * mib}) {
    const CallShape call{C::alltoall, round_up(std::max<std::size_t>(total_bytes / others, 4), 4)};
    const Method method{total_bytes == 0 ? "flag" : "staged"};
    series.add({Party::Kind::node}, call.collective, method, {call.block_bytes},
               [&, call, method](double bytes, const Sample& sample) {
                 const double lone = forecast(model, node, lab.settings(), call, method).value_or(sample.slowest);
                 crowd.add(bytes * static_cast<double>(others), (sample.slowest - lone) / (node.ranks - 2));
               });
  }
  series.run(lab);
  model[node.situation.tier][Term::crowd] = crowd;
}

}  // namespace

Model fit_model(Lab& lab) {
  Model model;
  for (const Tier tier : lab.tiers()) {
    if (tier == Tier::network) continue;
    lab.show(0, "the model of the level '" + std::string(tier_names[static_cast<std::size_t>(tier)]) + "'");
    for (int tries = 0; !has_costs(model[tier]); ++tries) {
      if (tries == 3)
        throw Error("the times are too noisy for a model, so nothing is saved; tune when the machine is idle");
      fit_within_node(lab, tier, model[tier] = {});
    }
  }
  const Placement& placement = lab.placement();
  if (placement.situation.ranks > 2 && model[placement.situation.tier].is_measured()) fit_crowd_on_node(lab, model);
  if (placement.nodes == 1) return model;
  lab.show(0, "the model of the network");
  fit_network(lab, model);
  return model;
}

}  // namespace tutti::tools
