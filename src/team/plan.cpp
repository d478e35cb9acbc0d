#include "team/plan.hpp"

#include <algorithm>
#include <cassert>

#include "team/algorithms.hpp"

namespace tutti {

Plan::Plan(const Settings& settings, const Situation& situation) {
  for (const Collective collective : all_collectives) {
    const std::string& wish = settings.algorithm[index_of(collective)];
    if (wish == "host") continue;
    std::vector<Rule> rules = default_rules(collective, situation);
    if (wish != "auto") rules.insert(rules.begin(), {wish, SIZE_MAX});

    auto& choices = choices_[index_of(collective)];
    assert(rules.size() < choices.size());
    std::transform(rules.begin(), rules.end(), choices.begin(), [&](const Rule& rule) {
      const TableEntry& entry = find_algorithm(collective, rule.algorithm);
      return Choice{.max_bytes = std::min(rule.max_bytes, entry.algorithm->max_bytes(situation.ranks)),
                    .run = entry.algorithm->run,
                    .entry = static_cast<std::size_t>(&entry - algorithm_table().data())};
    });
  }
}

}  // namespace tutti
