#pragma once

#include <string>
#include <vector>

#include "launch/linkage.hpp"

namespace tutti::tools {

/// The MPI of a command whose first word is linked to none: a wrapper, a script or an interpreter. It is that of the
/// first MPI program that the command or its scripts name, or else that of the mpi4py of the first Python. Scripts are
/// read and never run.
Linkage find_hidden_mpi(const std::vector<std::string>& command);

}  // namespace tutti::tools
