#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace tutti::tools {

/// The part of this machine that the process's control group may use.
struct TopologyReport {
  struct Cache {
    int level = 0;
    int count = 0;
    std::size_t bytes = 0;  ///< of the first one
  };

  std::string cpu_model;
  int sockets = 0;
  int numa_domains = 0;
  int cores = 0;
  int threads = 0;
  std::vector<Cache> caches;  ///< those that hold data, from level 1 up
};

/// Opens hwloc only now, which spares the other subcommands its load time. Throws Error if it is not installed.
TopologyReport read_topology();

}  // namespace tutti::tools
