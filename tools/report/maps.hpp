// The heat maps of a report, as pieces of HTML. Beyond 64 ranks a row or column stands for a stretch of them.
#pragma once

#include <string>

#include "profile/profile.hpp"

namespace tutti::tools {

/// The bytes from each rank to each.
std::string matrix_map(const profile::Profile& profile);

/// MPI's share of each rank's time as the run goes on.
std::string timeline_map(const profile::Profile& profile);

}  // namespace tutti::tools
