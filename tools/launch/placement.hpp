#pragma once

#include <string>
#include <vector>

#include "process.hpp"

namespace tutti::tools {

/// Whether the job may leave this machine, for a list of hosts or a scheduler's allocation.
bool has_host_list(const std::vector<std::string>& flags);

// These add variables, which unlike flags mean nothing to the versions that lack them. Whatever the user has set, in
// `flags` or the environment, is left alone.

/// Lets Open MPI start `ranks` ranks here.
void add_open_mpi_defaults(Invocation& launch, int ranks, const std::vector<std::string>& flags);

/// Hydra binds nothing by default, and ranks that wander lose their caches. Only for ranks with one thread.
void bind_to_cores(Invocation& launch, int ranks, const std::vector<std::string>& flags);

}  // namespace tutti::tools
