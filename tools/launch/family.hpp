#pragma once

#include <array>
#include <string_view>

namespace tutti::tools {

/// MPIs that share an ABI, and so one of Tutti's bindings.
struct Family {
  std::string_view name;   ///< in file names and `--mpi`
  std::string_view title;  ///< for people
  std::string_view launcher_package;

  bool operator==(const Family&) const = default;
};

inline constexpr Family open_mpi{"openmpi", "Open MPI", "openmpi-bin"};
inline constexpr Family mpich{"mpich", "MPICH", "mpich"};
inline constexpr std::array families = {open_mpi, mpich};

}  // namespace tutti::tools
