#include "team/plan.hpp"

#include <algorithm>
#include <cassert>

#include "team/algorithms.hpp"

namespace tutti {
namespace {

Traits traits_of(Collective collective, std::string_view name) {
  return find_algorithm(collective, name).algorithm->traits;
}

/// The default rules, after the algorithm that the user wishes for if that can run.
std::vector<Rule> rules_for(Collective collective, const std::string& wish, const Situation& situation) {
  std::vector<Rule> rules = default_rules(collective, situation);
  if (wish == "auto" || wish == "host") return rules;
  const Needs needs = traits_of(collective, wish).needs;
  if ((needs == Needs::heap && !situation.heaps) || (needs == Needs::cma && !situation.cma)) return rules;
  if (needs != Needs::nothing) {
    // A call holds its roll calls in a fixed order, and a sum's bits must not depend on where the buffers are.
    std::erase_if(rules, [&](const Rule& rule) { return traits_of(collective, rule.algorithm).may_decline(); });
  }
  rules.insert(rules.begin(), {wish});
  return rules;
}

}  // namespace

Plan::Plan(const Settings& settings, const Situation& situation) {
  for (const Collective collective : all_collectives) {
    const std::string& wish = settings.algorithm[index_of(collective)];
    if (wish == "host" && !situation.is_stage) continue;
    std::vector<Rule> rules = rules_for(collective, wish, situation);
    if (settings.reproducible)
      std::erase_if(rules, [&](const Rule& rule) { return traits_of(collective, rule.algorithm).regroups; });
    auto& choices = choices_[index_of(collective)];
    assert(rules.size() < choices.size());
    std::transform(rules.begin(), rules.end(), choices.begin(), [&](const Rule& rule) {
      const TableEntry& entry = find_algorithm(collective, rule.algorithm);
      return Choice{.max_bytes = std::min(rule.max_bytes, entry.algorithm->max_bytes(situation.ranks)),
                    .min_bytes = has_equal_blocks(collective) ? rule.min_bytes : 0,
                    .run = entry.algorithm->run,
                    .entry = static_cast<std::uint32_t>(&entry - algorithm_table().data()),
                    .may_decline = entry.algorithm->traits.may_decline(),
                    .on_trial = rule.on_trial,
                    .is_flag = entry.algorithm->name == "flag",
                    .min_own_bytes = has_equal_blocks(collective) ? 0 : rule.min_bytes};
    });
  }
}

}  // namespace tutti
