#pragma once

#include <map>
#include <string>
#include <vector>

#include "process.hpp"

namespace tutti::tools {

/// An MPI job to start with Tutti.
struct Job {
  std::vector<std::string> command;  ///< the program and its arguments
  int ranks = 0;
  std::string mpi_flags;
  std::map<std::string, std::string> settings;
  bool is_bare = false;         ///< it starts in the same way, but without Tutti
  bool has_one_thread = false;  ///< each rank is known to need one core
};

/// `mpiexec FLAGS -n N tutti exec --set ... PROGRAM ARGS`. What would fail in every rank throws Error here, once.
Invocation launch_command(const Job& job);

}  // namespace tutti::tools
