// Stands in for libnvidia-ml.so.1.

#include <cstdio>

#include "gpu/double/machine.hpp"

using tutti::gpu::Link;
using tutti::gpu_test::this_machine;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() { return tutti::gpu_test::refuses("nvml") ? 1 : 0; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, std::intptr_t* device) {
  unsigned number = 0;
  const int found = std::sscanf(bus_id, tutti::gpu_test::bus_id_format, &number);
  *device = number;
  return found == 1 ? 0 : 2;
}

int nvmlDeviceGetP2PStatus(std::intptr_t from, std::intptr_t to, int capability, int* status) {
  const Link link = this_machine().link(from, to);
  *status = (capability == 2 ? link == Link::nvlink : link != Link::none) ? 0 : 5;
  return 0;
}

int nvmlDeviceGetTopologyCommonAncestor(std::intptr_t from, std::intptr_t to, int* level) {
  *level = this_machine().link(from, to) == Link::none ? 50 : this_machine().name == "host_bridge" ? 30 : 10;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
