#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/cpus.hpp"

namespace tutti {

/// The whole machine, including CPUs that this process may not use.
struct Machine {
  /// The CPUs of each socket, NUMA domain or cache.
  using Domains = std::vector<CpuSet>;

  struct Cache {
    int level = 0;
    std::size_t bytes = 0;  ///< of the first one
    Domains domains;
  };

  std::string cpu_model;
  Domains sockets;
  Domains numa_domains;
  int cores = 0;
  int threads = 0;
  std::vector<Cache> caches;  ///< those that hold data, from level 1 up
};

/// Asks hwloc, which is opened only now, about this machine or the `synthetic` one, such as "pack:2 l3:8 core:8 pu:1".
/// Throws Error if hwloc is not installed.
Machine read_machine(const std::string& synthetic = "");

}  // namespace tutti
