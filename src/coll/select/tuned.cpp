#include "coll/select/tuned.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"
#include "coll/select/forecast.hpp"
#include "model/site_settings.hpp"
#include "model/table_text.hpp"
#include "model/tuning_file.hpp"

namespace tutti {
namespace {

/// The model errs by about half of this margin, and a default stays unless the gain is clear.
constexpr double clear_gain = 1.25;
constexpr std::size_t largest_modelled_bytes = 16 * mib;

/// The method that the model expects to be fastest, or "auto" if the default stays.
TunedRule modelled_rule(const Model& model, const Settings& settings, const Placement& placement,
                        const CallShape& call) {
  TunedRule rule{.collective = call.collective};
  const std::optional<double> usual = forecast(model, placement, settings, call, {});
  if (!usual) return rule;
  double least = *usual / clear_gain;
  for (const Method& method : candidates(placement, settings, call)) {
    if (const auto seconds = forecast(model, placement, settings, call, method); seconds && *seconds < least) {
      least = *seconds;
      rule.method = method;
    }
  }
  rule.remark = "it expects " + format_seconds(least) + " for " + format_bytes(call.block_bytes) +
                " against the default's " + format_seconds(*usual);
  return rule;
}

}  // namespace

std::string usual_tuning_path() {
  const char* folder = std::getenv("XDG_CONFIG_HOME");
  if (folder != nullptr && folder[0] == '/') return std::string(folder) + "/tutti/tuning.txt";
  const char* home = std::getenv("HOME");
  return home != nullptr && home[0] != '\0' ? std::string(home) + "/.config/tutti/tuning.txt" : "";
}

std::optional<std::string> tuning_path(const Settings& settings) {
  if (settings.tuning == "none") return std::nullopt;
  if (settings.tuning != "auto") return settings.tuning;
  if (const std::string path = usual_tuning_path(); access(path.c_str(), F_OK) == 0) return path;
  // Naming the machine takes longer than this look.
  if (access(site_folder().c_str(), F_OK) != 0) return std::nullopt;
  const std::string path = site_tuning_path(machine_name());
  return access(path.c_str(), F_OK) == 0 ? std::optional(path) : std::nullopt;
}

Tuning read_tuning(const std::string& path) try {
  return parse_tuning(read_table_file(path),
                      [](const TeamShape& shape, const TunedRule& rule) { vet_rule(shape, rule); });
} catch (const Error& error) {
  const std::string cause = error.what();
  throw Error(path + ": " + cause +
              (cause.find(';') == std::string::npos ? "; name a file from `tutti tune`, or none" : ""));
}

Tuning load_tuning(const Settings& settings) {
  const std::optional<std::string> path = tuning_path(settings);
  return path ? read_tuning(*path) : Tuning{};
}

std::string warning_about(const Tuning& tuning, const Settings& settings) {
  if (tuning.machine.empty() || tuning.machine == machine_name()) return "";
  return tuning_path(settings).value_or("the tuning") + " was measured on another machine (" + tuning.machine +
         "; this is " + machine_name() + "), so its choices may be slow; run `tutti tune` here, or use --tuning none";
}

std::vector<TunedRule> tuned_rules(const Tuning& tuning, const Settings& settings, const Situation& situation) {
  const Placement placement{situation};
  const std::span<const TunedRule> measured = tuning.rules_for(placement.shape());
  std::vector<TunedRule> rules(measured.begin(), measured.end());
  if (situation.ranks == 1 || !tuning.model[situation.tier].is_measured()) return rules;
  for (const Collective collective : all_collectives) {
    const bool has_size = has_equal_blocks(collective);
    if ((!has_size && collective != Collective::barrier) || settings.algorithm_for(collective) != "auto") continue;
    for (std::size_t from = 0, below = 16; from != SIZE_MAX; from = std::exchange(below, 4 * below)) {
      const CallShape call{collective, has_size ? below / 2 : 0};
      if (!has_size || from >= largest_modelled_bytes) below = SIZE_MAX;
      if (uncovered_parts({collective, from, below}, measured).empty()) continue;
      TunedRule rule = modelled_rule(tuning.model, settings, placement, call);
      if (rule.method.is_default()) continue;
      rule.from_bytes = from;
      rule.below_bytes = below;
      for (TunedRule& part : uncovered_parts(rule, measured)) rules.push_back(std::move(part));
    }
  }
  sort_rules(rules);
  return rules;
}

}  // namespace tutti
