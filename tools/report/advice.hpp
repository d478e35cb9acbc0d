#pragma once

#include <string>
#include <vector>

#include "profile/profile.hpp"

namespace tutti::tools {

/// All of it is plain text.
struct Advice {
  double share = 0;   ///< of the run that it is about
  double saving = 0;  ///< an estimate, as a share of the run
  std::string headline;
  std::string evidence;
  std::string command;  ///< to try; may be empty
};

/// The one that may save the most first, and never none. `path` is the profile's.
std::vector<Advice> advise(const profile::Profile& profile, const std::string& path);

}  // namespace tutti::tools
