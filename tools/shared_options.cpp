#include "shared_options.hpp"

#include <cstdlib>

#include "coll/select/algorithms.hpp"
#include "coll/select/tuned.hpp"
#include "failure.hpp"
#include "findings.hpp"
#include "model/site_settings.hpp"

namespace tutti::tools {

Choices read_choices(const SharedOptions& options) try {
  Choices choices;
  choices.settings = inherited_settings();
  for (const Setting& setting : setting_table()) {
    const char* inherited = std::getenv(setting.variable().c_str());
    if (inherited != nullptr && *inherited != '\0') choices.given[setting.name] = inherited;
  }
  std::vector<std::string> assignments = options.assignments;
  if (options.shared_heap) assignments.emplace_back("shared_heap=on");
  if (options.reproducible) assignments.emplace_back("reproducible=on");
  if (options.p2p) assignments.emplace_back("p2p=on");
  if (!options.compress.empty()) assignments.push_back("compress=" + options.compress);
  if (options.check) assignments.emplace_back("check=on");
  if (!options.findings.empty()) assignments.push_back("findings=" + options.findings);
  if (!options.profile.empty()) assignments.push_back("profile=" + options.profile);
  if (!options.trace.empty()) assignments.push_back("trace=" + options.trace);
  if (!options.tuning.empty()) assignments.push_back("tuning=" + options.tuning);
  // A site may leave Tutti off by default, and whoever runs the command has asked for it.
  if (!choices.settings.enable && !choices.given.contains("enable"))
    assignments.insert(assignments.begin(), "enable=on");
  std::string idle;  // an option that needs --check; a variable may be set for later runs
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw Error("--set " + assignment + " has no value; write --set NAME=VALUE");
    const std::string& name = find_setting(assignment.substr(0, equals)).name;
    choices.given[name] = assignment.substr(equals + 1);
    choices.settings.set(name, choices.given[name]);
    if (name == "hang_after" || name == "findings") idle = name;
  }
  check_settings(choices.settings);
  choices.tuning = load_tuning(choices.settings);
  if (!choices.settings.check && !idle.empty()) throw Error(idle + " has an effect only in a checked run; add --check");
  // The ranks get what is given as options.
  if (!choices.settings.check)
    for (const char* name : {"hang_after", "findings"}) choices.given.erase(name);
  if (choices.settings.check && choices.settings.findings != "none") read_findings(choices.settings.findings);
  return choices;
} catch (const Error& error) {
  throw_usage(error.what());
}

}  // namespace tutti::tools
