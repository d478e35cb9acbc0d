#include "coll/select/hier_algorithms.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "coll/scratch.hpp"
#include "model/links_file.hpp"
#include "schedule/catalogue.hpp"

namespace tutti {

const std::vector<std::string_view>& hier_algorithm_names() {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all;
    for (const CatalogueEntry& entry : catalogue()) {
      if (std::ranges::count(all, entry.algorithm->name) == 0) all.push_back(entry.algorithm->name);
    }
    for (const HierAlgorithm& algorithm : other_algorithms) all.push_back(algorithm.name);
    for (const HierAlgorithm& algorithm : opt_in_algorithms) all.push_back(algorithm.name);
    return all;
  }();
  return names;
}

std::span<const std::string_view> schedule_names() {
  return std::span(hier_algorithm_names()).first(hier_algorithm_names().size() - std::size(opt_in_algorithms));
}

std::size_t hier_algorithm_index(std::string_view name) {
  return std::ranges::find(hier_algorithm_names(), name) - hier_algorithm_names().begin();
}

const TunedRule* rule_for(std::span<const TunedRule> rules, const Settings& settings, const CallShape& call) {
  const auto found = std::ranges::find_if(
      rules, [&](const TunedRule& rule) { return rule.covers(call.collective, call.block_bytes); });
  return found != rules.end() && settings.schedule == "auto" ? &*found : nullptr;
}

Preferences preferences_under(const Settings& settings, const TunedRule* rule, const Prices& prices,
                              const NetworkShape& shape) {
  Preferences preferences{.schedule = settings.schedule, .prices = prices};
  // Preferences may outlive the rule, so the name comes from the static list.
  if (rule != nullptr && !rule->method.is_host() && rule->method.algorithm != "auto")
    preferences = {hier_algorithm_names()[hier_algorithm_index(rule->method.algorithm)], rule->method.knobs, prices};
  if (settings.segment_bytes > 0) preferences.knobs.piece_bytes = settings.segment_bytes;
  preferences.budget_bytes = Scratch::budget_for(settings.scratch_bytes);
  if (shape.kind() != NetworkShape::Kind::unknown) preferences.shape = &shape;
  return preferences;
}

NetworkShape shape_for(const Settings& settings, const Tuning& tuning, const TeamShape& team) {
  if (const NetworkShape given = NetworkShape::parse(settings.network_shape); given.nodes() == team.nodes) return given;
  const auto tuned = std::ranges::find_if(
      tuning.teams, [&](const TunedTeam& one) { return one.shape == team && one.network_shape.nodes() > 1; });
  return tuned != tuning.teams.end() ? tuned->network_shape : NetworkShape();
}

std::optional<Prices> prices_of(const Model& model) {
  const auto [latency, overhead, gap, gap_per_byte] = model[Tier::network].log_gp();
  if (!model[Tier::network].is_measured() || gap_per_byte == 0) return std::nullopt;
  return Prices::from_seconds(latency + 2 * overhead, gap, gap_per_byte);
}

void check_hier_team_settings(const Settings& settings) {
  if (settings.schedule != "auto" && std::ranges::count(schedule_names(), settings.schedule) == 0)
    throw Error("schedule cannot be '" + settings.schedule + "'; use one of auto, " + join(schedule_names(), ", "));
  NetworkShape::parse(settings.network_shape);
  if (settings.has_aggregation_server() && settings.aggregate_secret == "none")
    throw Error("aggregate=" + settings.aggregate + " needs the server's secret; set aggregate_secret=FILE");
  if (settings.links_file == "none") return;
  if (settings.links == "measure") throw Error("links=measure and links_file both give the links' costs; drop one");
  LinksFile::read(settings.links_file);
}

}  // namespace tutti
