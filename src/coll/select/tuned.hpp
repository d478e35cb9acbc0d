#pragma once

#include <optional>

#include "base/settings.hpp"
#include "model/selection.hpp"

// From a tuning file to the rules of a team.

namespace tutti {

/// Where `tuning=auto` looks. Empty if the user has no home.
std::string usual_tuning_path();

/// The file that the settings lead to, if any.
std::optional<std::string> tuning_path(const Settings& settings);

/// Throws Error, naming the file, the line and the cause.
Tuning read_tuning(const std::string& path);

/// That of the settings, which is empty if there is no file.
Tuning load_tuning(const Settings& settings);

/// What to tell the user if the tuning comes from another machine, or else nothing.
std::string warning_about(const Tuning& tuning, const Settings& settings);

/// The rules that were measured for such a team, and for the other sizes those for which the model sees a clear gain.
std::vector<TunedRule> tuned_rules(const Tuning& tuning, const Settings& settings, const Situation& situation);

}  // namespace tutti
