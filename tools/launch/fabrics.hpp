#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "process.hpp"

namespace tutti::tools {

/// For a job of Open MPI's on this machine alone: if that has no RDMA device, excludes the components that would spend
/// most of the start-up looking for one. Exclusions in the user's or the site's file are kept. If anything else there,
/// in the environment or in `flags` concerns those components, or the site's file is not found, nothing changes.
void spare_fabrics(Invocation& launch, const std::filesystem::path& launcher, const std::vector<std::string>& flags);

}  // namespace tutti::tools
