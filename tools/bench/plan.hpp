#pragma once

#include <vector>

#include "bench/protocol.hpp"
#include "commands.hpp"
#include "launch/installed_mpi.hpp"

namespace tutti::tools {

/// What to measure, checked and with its defaults filled in.
struct BenchPlan {
  InstalledMpi mpi;
  int ranks = 0;
  Launching launching;
  double seconds = 0;
  double skew_us = 0;
  bool is_on_gpu = false;
  Choices choices;
  std::vector<Cell> cells;  ///< by name, then by rising size
};

/// Throws Error on what cannot be measured, such as sizes that do not fit the memory.
BenchPlan make_plan(const BenchOptions& options);

}  // namespace tutti::tools
