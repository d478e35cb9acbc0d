#include "coll/select/plan.hpp"

#include <algorithm>

#include "coll/select/algorithms.hpp"

namespace tutti {
namespace {

Traits traits_of(Collective collective, std::string_view name) {
  return find_algorithm(collective, name).algorithm->traits;
}

/// `first`, and the rules that serve if it declines.
std::vector<Rule> led_by(const Rule& first, Collective collective, std::vector<Rule> rules) {
  if (traits_of(collective, first.algorithm).needs != Needs::nothing) {
    // A call holds its votes in a fixed order, and a sum's bits must not depend on where the buffers are.
    std::erase_if(rules, [&](const Rule& rule) { return traits_of(collective, rule.algorithm).may_decline(); });
  }
  rules.insert(rules.begin(), first);
  return rules;
}

/// The rules for the sizes that `tuned` covers, as far as they differ from the `usual` rules.
std::vector<Rule> rules_within(const TunedRule& tuned, const std::vector<Rule>& usual, const Settings& settings,
                               const Situation& situation) {
  const Collective collective = tuned.collective;
  const std::string& name = tuned.method.algorithm;
  const Rule own{.algorithm = name, .knobs = tuned.method.knobs, .origin = &tuned};
  std::size_t max_bytes = tuned.below_bytes - 1;
  std::vector<Rule> rules;
  if (tuned.method.is_host()) {
    if (!situation.is_subteam && !(settings.reproducible && is_reduction(collective))) rules = {own};
  } else if (name != "auto" && can_run(collective, name, settings, situation)) {
    const Algorithm& algorithm = *find_algorithm(collective, name).algorithm;
    max_bytes = std::min(max_bytes, algorithm.max_bytes(situation.ranks));
    rules = algorithm.traits.needs == Needs::nothing ? std::vector{own} : led_by(own, collective, usual);
    // The tuning did not measure buffers from MPI_Alloc_mem, so `direct` is still tried first.
    const auto direct = std::ranges::find(usual, "direct", &Rule::algorithm);
    if (direct != usual.end() && !situation.all_in_heap && algorithm.traits.needs != Needs::heap &&
        !algorithm.traits.regroups)
      rules.insert(rules.begin(), *direct);
  }
  for (Rule& rule : rules) {
    rule.min_bytes = std::max(rule.min_bytes, tuned.from_bytes);
    rule.max_bytes = std::min(rule.max_bytes, max_bytes);
  }
  std::erase_if(rules, [](const Rule& rule) { return rule.min_bytes > rule.max_bytes; });
  return rules;
}

Plan::Choice choice_for(const Rule& rule, Collective collective, int ranks) {
  const bool is_equal = has_equal_blocks(collective);
  Plan::Choice choice{.max_bytes = rule.max_bytes,
                      .min_bytes = is_equal ? rule.min_bytes : 0,
                      .knobs = rule.knobs,
                      .on_trial = rule.on_trial,
                      .is_flag = rule.algorithm == "flag",
                      .is_tuned = rule.origin != nullptr,
                      .min_own_bytes = is_equal ? 0 : rule.min_bytes};
  if (rule.algorithm == "host") return choice;
  const TableEntry& entry = find_algorithm(collective, rule.algorithm);
  choice.max_bytes = std::min(rule.max_bytes, entry.algorithm->max_bytes(ranks));
  choice.run = entry.algorithm->run;
  choice.entry = static_cast<std::uint32_t>(&entry - algorithm_table().data());
  choice.may_decline = entry.algorithm->traits.may_decline();
  return choice;
}

}  // namespace

bool can_run(Collective collective, std::string_view name, const Settings& settings, const Situation& situation) {
  const Traits traits = traits_of(collective, name);
  return (traits.needs != Needs::heap || situation.heaps) && (traits.needs != Needs::cma || situation.cma) &&
         (!traits.regroups || !settings.reproducible);
}

std::vector<Rule> rules_for(Collective collective, const Settings& settings, const Situation& situation,
                            std::span<const TunedRule> tuned) {
  const std::string_view wanted = settings.algorithm_for(collective);
  if (wanted == "host" && !situation.is_subteam) return {};
  std::vector<Rule> usual = default_rules(collective, situation);
  std::erase_if(usual, [&](const Rule& rule) { return !can_run(collective, rule.algorithm, settings, situation); });
  for (Rule& rule : usual) rule.on_trial &= settings.race || rule.algorithm != "direct";
  if (wanted != "auto" && wanted != "host")
    return can_run(collective, wanted, settings, situation) ? led_by({wanted}, collective, usual) : usual;

  std::vector<Rule> rules;
  for (const TunedRule& each : tuned) {
    if (each.collective != collective) continue;
    for (const Rule& rule : rules_within(each, usual, settings, situation)) rules.push_back(rule);
  }
  rules.insert(rules.end(), usual.begin(), usual.end());
  return rules;
}

Plan::Plan(const Settings& settings, const Situation& situation, std::span<const TunedRule> tuned) {
  for (const Collective collective : all_collectives) {
    std::vector<Choice>& choices = choices_[index_of(collective)];
    for (const Rule& rule : rules_for(collective, settings, situation, tuned))
      choices.push_back(choice_for(rule, collective, situation.ranks));
    for (Choice& choice : choices) {
      if (settings.brake > 0 && choice.run != nullptr && !situation.is_subteam) choice.run = braked_run(choice.entry);
    }
    choices.emplace_back();
  }
}

}  // namespace tutti
