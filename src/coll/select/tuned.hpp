#pragma once

#include <optional>

#include "base/settings.hpp"
#include "model/selection.hpp"

// From a tuning file to the rules of a team.

namespace tutti {

/// Where `tuning=auto` looks first. Empty if the user has no home.
std::string usual_tuning_path();

/// The file that the settings lead to, if any.
std::optional<std::string> tuning_path(const Settings& settings);

/// Throws Error, naming the file, the line and the cause.
Tuning read_tuning(const std::string& path);

/// The tuning that the settings lead to, which is empty if there is no file.
Tuning load_tuning(const Settings& settings);

/// What to tell the user if the tuning comes from another machine, or else nothing.
std::string warning_about(const Tuning& tuning, const Settings& settings);

/// The rules that were measured for a team in this situation. For the other sizes, rules where the model sees a clear
/// gain.
std::vector<TunedRule> tuned_rules(const Tuning& tuning, const Settings& settings, const Situation& situation);

}  // namespace tutti
