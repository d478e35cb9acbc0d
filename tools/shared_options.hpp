#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "model/tuning.hpp"

namespace tutti::tools {

/// The options that `run`, `exec` and `bench` have in common. Each stands for a setting.
struct SharedOptions {
  std::vector<std::string> assignments;  ///< NAME=VALUE
  bool shared_heap = false;
  bool p2p = false;
  bool reproducible = false;
  bool check = false;
  std::string compress;
  std::string findings;
  std::string profile;
  std::string trace;
  std::string tuning;
};

/// The settings that the user asked for.
struct Choices {
  Settings settings;
  Tuning tuning;
  std::map<std::string, std::string> given;  ///< the text of those that an option or a variable set, by name
};

/// Applies the site's file, the TUTTI_* variables and then the options, and checks the outcome. Throws Failure on a
/// mistake.
Choices read_choices(const SharedOptions& options);

}  // namespace tutti::tools
