// Finds the mpiexec that belongs to a program. Under another MPI's, each rank would silently run as a job of its own.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "launch/linkage.hpp"

namespace tutti::tools {

struct Launcher {
  std::filesystem::path path;
  std::optional<Family> family;  ///< none if it cannot be told, as with a site's wrapper script
};

/// The launcher of the linked MPI, or else the PATH's. Throws Error if there is none.
Launcher choose_launcher(const Linkage& linkage);

/// The family of the first launcher on the PATH that Tutti is built for, or else any that it is built for.
Family default_family();

/// The launchers on the PATH, each once. The one that plain `mpiexec` starts comes first.
std::vector<Launcher> launchers_on_path();

/// The version that the launcher states, such as "4.1.4".
std::string version_of(const Launcher& launcher);

}  // namespace tutti::tools
