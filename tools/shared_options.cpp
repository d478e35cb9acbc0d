#include "shared_options.hpp"

#include <cstdlib>

#include "failure.hpp"
#include "team/algorithms.hpp"

namespace tutti::tools {

Choices read_choices(const SharedOptions& options) try {
  Choices choices;
  choices.settings.read_environment();
  for (const Setting& setting : setting_table()) {
    const char* inherited = std::getenv(setting.variable().c_str());
    if (inherited != nullptr && *inherited != '\0') choices.given[setting.name] = inherited;
  }
  std::vector<std::string> assignments = options.assignments;
  if (options.shared_heap) assignments.emplace_back("shared_heap=on");
  if (options.reproducible) assignments.emplace_back("reproducible=on");
  if (options.p2p) assignments.emplace_back("p2p=on");
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw Error("--set " + assignment + " has no value; write --set NAME=VALUE");
    const std::string& name = find_setting(assignment.substr(0, equals)).name;
    choices.given[name] = assignment.substr(equals + 1);
    choices.settings.set(name, choices.given[name]);
  }
  check_settings(choices.settings);
  return choices;
} catch (const Error& error) {
  throw_usage(error.what());
}

}  // namespace tutti::tools
