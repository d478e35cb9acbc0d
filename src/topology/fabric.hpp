#pragma once

#include <string>
#include <vector>

namespace tutti {

/// What a process can tell of its node's network without sending anything.
struct Fabric {
  int rdma_gigabits = 0;              ///< per second, of the fastest active port; 0 without an RDMA device
  std::vector<std::string> offloads;  ///< the libraries of collectives that the MPI has loaded

  std::string describe() const;
};

/// `classes` is where Linux lists the devices.
Fabric find_fabric(const std::string& classes = "/sys/class");

}  // namespace tutti
