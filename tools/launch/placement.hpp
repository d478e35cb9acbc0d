#pragma once

#include <string>
#include <vector>

#include "launch/family.hpp"
#include "process.hpp"

namespace tutti::tools {

/// Whether the job may leave this machine, for a list of hosts or a scheduler's allocation.
bool has_host_list(const std::vector<std::string>& flags);

/// Adds the variables that let a launcher start `ranks` ranks here and place them well. Variables, unlike flags, mean
/// nothing to the versions that lack them. Whatever the user has set, in `flags` or the environment, is left alone.
void add_launcher_defaults(Invocation& launch, const Family& family, int ranks, const std::vector<std::string>& flags);

}  // namespace tutti::tools
