// Made-up machines with GPUs.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/wiring.hpp"

namespace tutti::gpu_test {

struct GpuMachine {
  std::string_view name;
  int gpus;
  gpu::Link (*link)(int from, int to);
  /// The cables that carry data from one GPU to another, each in one direction.
  std::vector<std::string> (*route)(int from, int to);
};

inline std::string cable(std::string_view kind, int from, int to) {
  return std::string(kind) + ' ' + std::to_string(from) + '>' + std::to_string(to);
}

inline const std::vector<GpuMachine> gpu_machines = {
    {"one", 1, [](int, int) { return gpu::Link::same; }},
    // Two squares with their diagonals, and a link between like corners.
    {"cube", 8,
     [](int from, int to) { return from / 4 == to / 4 || from % 4 == to % 4 ? gpu::Link::nvlink : gpu::Link::none; },
     [](int from, int to) { return std::vector{cable(from / 4 == to / 4 ? "square" : "across", from, to)}; }},
    {"switch", 8, [](int, int) { return gpu::Link::nvlink; },
     [](int from, int to) {
       return std::vector{"out " + std::to_string(from), "in " + std::to_string(to)};
     }},
    // Two triangles, each behind its PCIe switch, with one link between those.
    {"triangles", 6, [](int from, int to) { return from / 3 == to / 3 ? gpu::Link::nvlink : gpu::Link::pcie; },
     [](int from, int to) {
       return std::vector{from / 3 == to / 3 ? cable("triangle", from, to) : cable("switches", from / 3, to / 3)};
     }},
    // Three bridged pairs on one PCIe switch.
    {"pairs", 6, [](int from, int to) { return from / 2 == to / 2 ? gpu::Link::nvlink : gpu::Link::pcie; }},
    // The driver allows peer access between these.
    {"host_bridge", 2, [](int, int) { return gpu::Link::pcie; }},
    {"apart", 2, [](int, int) { return gpu::Link::none; }},
};

inline const GpuMachine& gpu_machine(std::string_view name) {
  return *std::ranges::find(gpu_machines, name, &GpuMachine::name);
}

}  // namespace tutti::gpu_test
