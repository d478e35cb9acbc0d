#pragma once

#include <map>
#include <string>
#include <vector>

#include "launch/installed_mpi.hpp"
#include "process.hpp"

namespace tutti::tools {

/// The ranks of a job that run one program.
struct JobPart {
  std::vector<std::string> command;  ///< the program and its arguments
  int ranks = 0;
};

/// An MPI job to start with Tutti.
struct Job {
  std::vector<JobPart> parts;
  Launching launching;
  std::map<std::string, std::string> settings;
  bool is_bare = false;             ///< it starts in the same way, but without Tutti
  std::optional<InstalledMpi> mpi;  ///< set for a program of Tutti's own, which has one thread on each rank
};

/// Whether the ranks may run on other nodes than this one.
bool may_span_nodes(const Launching& launching);

/// `mpiexec FLAGS -n N tutti exec --set ... PROGRAM ARGS`, with a `:` between parts. What would fail in every rank
/// throws Error here, once.
Invocation launch_command(const Job& job);

}  // namespace tutti::tools
