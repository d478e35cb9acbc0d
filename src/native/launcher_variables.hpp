#pragma once

#include <cstdlib>
#include <initializer_list>

// What launchers tell a process about its job. Unlike the MPI's answers, these are there even if it cannot be asked.

namespace tutti::mpi {

/// The value of the first that is set. Slurm's come last, since an mpiexec may run within one of its steps.
inline long first_set(std::initializer_list<const char*> variables, long otherwise) {
  for (const char* variable : variables) {
    if (const char* text = std::getenv(variable)) return std::strtol(text, nullptr, 10);
  }
  return otherwise;
}

/// Whether this process should print what all would.
inline bool speaks_for_job() {
  return first_set({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}, 0) == 0;
}

/// How many processes were launched together; 1 if unknown.
inline long launched_ranks() { return first_set({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}, 1); }

}  // namespace tutti::mpi
