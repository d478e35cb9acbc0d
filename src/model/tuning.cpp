#include "model/tuning.hpp"

#include <unistd.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/cpus.hpp"
#include "base/text.hpp"
#include "model/table_text.hpp"

namespace tutti {

std::span<const TunedRule> Tuning::rules_for(const TeamShape& shape) const {
  const auto team = std::ranges::find(teams, shape, &TunedTeam::shape);
  return team != teams.end() ? team->rules : std::span<const TunedRule>();
}

void Tuning::narrow_to(const std::string& mpi) {
  const auto is_own = [&](const TunedTeam& team) { return team.mpi.empty() || team.mpi == mpi; };
  for (TunedTeam& team : std::span(std::stable_partition(teams.begin(), teams.end(), is_own), teams.end()))
    std::erase_if(team.rules, [](const TunedRule& rule) { return rule.method.is_host(); });
  std::stable_partition(teams.begin(), teams.end(), [&](const TunedTeam& team) { return team.mpi == mpi; });
}

void Tuning::update(const Tuning& newer) {
  machine = newer.machine;
  for (std::size_t level = 0; level < model.levels.size(); ++level) {
    for (std::size_t term = 0; term < term_names.size(); ++term) {
      if (const Curve& curve = newer.model.levels[level].curves[term]; !curve.empty())
        model.levels[level].curves[term] = curve;
    }
  }
  for (TunedTeam team : newer.teams) {
    const auto old = std::ranges::find_if(
        teams, [&](const TunedTeam& each) { return each.shape == team.shape && each.mpi == team.mpi; });
    if (old == teams.end()) {
      teams.push_back(std::move(team));
      continue;
    }
    for (const TunedRule& rule : old->rules) {
      for (TunedRule& part : uncovered_parts(rule, team.rules)) team.rules.push_back(std::move(part));
    }
    sort_rules(team.rules);
    if (team.network_shape.kind() == NetworkShape::Kind::unknown) team.network_shape = old->network_shape;
    *old = std::move(team);
  }
}

std::vector<TunedRule> uncovered_parts(const TunedRule& rule, std::span<const TunedRule> others) {
  std::vector<TunedRule> parts = {rule};
  for (const TunedRule& other : others) {
    if (other.collective != rule.collective) continue;
    for (const TunedRule& part : std::exchange(parts, {})) {
      if (part.from_bytes < other.from_bytes)
        parts.emplace_back(part).below_bytes = std::min(part.below_bytes, other.from_bytes);
      if (part.below_bytes > other.below_bytes)
        parts.emplace_back(part).from_bytes = std::max(part.from_bytes, other.below_bytes);
    }
  }
  return parts;
}

void sort_rules(std::vector<TunedRule>& rules) {
  std::ranges::sort(rules, {}, [](const TunedRule& rule) { return std::tuple(rule.collective, rule.from_bytes); });
}

std::string machine_name() {
  return join(words_of(processor_name() + " with " + std::to_string(sysconf(_SC_NPROCESSORS_CONF)) + " CPUs"), " ");
}

std::string mpi_name(std::string_view library_version) {
  std::string name;
  for (const std::string& word : words_of(library_version)) {
    const std::size_t digit = word.find_first_of("0123456789");
    if (digit <= 1) return name + '-' + word.substr(digit);
    if (name.empty() || name == "open") name += word.substr(0, word.find('('));
  }
  return name;
}

}  // namespace tutti
