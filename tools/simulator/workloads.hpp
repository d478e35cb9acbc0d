#pragma once

#include "simulator/cluster.hpp"

namespace tutti::tools {

/// Something to time at one size.
struct Workload {
  std::string name;
  std::size_t bytes = 0;                 ///< 0 if it has no size
  std::optional<Collective> collective;  ///< if it is one call
  std::function<Estimate(SimulatedJob&, const Method&)> run;
};

/// Throws Error, naming the choices.
Workload find_workload(const std::string& name, std::size_t bytes);

/// All blocking collectives of a saved profile, as a rank has called them. Throws Error.
Workload profile_workload(const std::string& path);

}  // namespace tutti::tools
