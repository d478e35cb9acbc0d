// Finds the mpiexec that belongs to a program. Under another MPI's, each rank would silently run as a job of its own.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "launch/launching.hpp"
#include "launch/linkage.hpp"

namespace tutti::tools {

struct Launcher {
  std::filesystem::path path;
  std::optional<Family> family;    ///< none if it cannot be told, as with a site's wrapper script or srun
  std::vector<std::string> flags;  ///< that the user has given with its name
};

/// The launcher of the linked MPI, or else the PATH's. Throws Error if there is none.
Launcher choose_launcher(const Linkage& linkage);

/// The one that `--launcher` names, if any. Throws Error if it does not exist.
std::optional<Launcher> named_launcher(const Launching& launching);

/// The family that `--mpi` names. Throws Error.
Family parse_family(const std::string& name);

/// False for a Hydra that was built without hwloc, which fails if it is told to bind.
bool can_bind(const Launcher& launcher);

/// The launchers on the PATH, each once. The one that plain `mpiexec` starts comes first.
std::vector<Launcher> launchers_on_path();

}  // namespace tutti::tools
