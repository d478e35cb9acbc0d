// The MPIs that the user has at hand, on which Tutti runs its own programs.
#pragma once

#include "launch/launching.hpp"
#include "launch/linkage.hpp"

namespace tutti::tools {

struct InstalledMpi {
  Family family;
  std::filesystem::path library;

  Linkage linkage() const { return {.mpi_library = library, .family = family}; }
};

/// The one that the user has loaded comes first: that of the launcher, of the first mpiexec on the PATH, or else in
/// LD_LIBRARY_PATH. That variable comes before the system's own mpiexec.
std::vector<InstalledMpi> installed_mpis(const Launching& launching = {});

/// The first of those, in the family that `--mpi` or the launcher names. Among the system's own it takes one that Tutti
/// is built for. Throws Error.
InstalledMpi choose_mpi(const std::string& family_name, const Launching& launching);

struct MpiRelease {
  std::string name;  ///< such as "Intel MPI"
  std::string version;

  std::string title() const { return name + ' ' + version; }
};

/// Asks the library. Throws Error if it does not load.
MpiRelease release_of(const InstalledMpi& mpi);

}  // namespace tutti::tools
