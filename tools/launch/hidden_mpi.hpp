#pragma once

#include <string>
#include <vector>

#include "launch/linkage.hpp"

namespace tutti::tools {

/// The MPI of a command whose `first` program is linked to none: a wrapper, a script or an interpreter. It is that of
/// the MPI programs that the command or its scripts name, or else that of the mpi4py of the first Python. Scripts are
/// read and never run. Throws Error if the programs differ in their MPI.
Linkage find_hidden_mpi(const std::vector<std::string>& command, const std::filesystem::path& first);

}  // namespace tutti::tools
