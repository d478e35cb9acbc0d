#pragma once

#include <array>
#include <vector>

#include "simulator/cluster.hpp"

namespace tutti::tools {

/// Throws Error, naming what is missing, unless the plug-in and SimGrid load.
void require_simgrid();

/// Of a simulation.
struct Outcome {
  Estimate estimate;
  std::array<char, 16> way{};
  int nodes = 0;  ///< of the whole network
};

/// Has `simulate` fill in each outcome on the network that `network_of` gives, in a process of its own and on all
/// cores, since SimGrid has one platform for a process and ends that at any fault. Throws Error with the first one.
std::vector<Outcome> simulate_apart(std::size_t count, const Hardware& hardware,
                                    FunctionRef<const Network&(std::size_t)> network_of,
                                    FunctionRef<Estimate(std::size_t, SimulatedJob&)> simulate,
                                    FunctionRef<void(std::size_t)> on_start);

}  // namespace tutti::tools
