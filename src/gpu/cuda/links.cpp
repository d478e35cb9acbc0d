#include "gpu/cuda/links.hpp"

#include "base/library.hpp"

namespace tutti::gpu {
namespace {

/// NVML is loaded at run time: the library comes with the driver, but its header is not in every toolkit.
struct Nvml {
  using Device = void*;
  static constexpr int ok = 0;
  static constexpr int peer_reads = 0;
  static constexpr int peer_nvlink = 2;
  static constexpr int through_switches = 20;

  Nvml() {
    try {
      const Library library({"libnvidia-ml.so.1"}, "NVIDIA's driver");
      const auto look_up = [&]<class Function>(Function*& function, const char* name) {
        function = library.find<Function>(name);
      };
      look_up(find_device, "nvmlDeviceGetHandleByPciBusId_v2");
      look_up(peer_status, "nvmlDeviceGetP2PStatus");
      look_up(common_ancestor, "nvmlDeviceGetTopologyCommonAncestor");
      is_ready = library.find<int()>("nvmlInit_v2")() == ok;
    } catch (const Error&) {
      // Nothing is known of the links then.
    }
  }

  int (*find_device)(const char* bus_id, Device* device) = nullptr;
  int (*peer_status)(Device from, Device to, int capability, int* status) = nullptr;
  int (*common_ancestor)(Device from, Device to, int* level) = nullptr;
  bool is_ready = false;
};

}  // namespace

Link find_link(const BusId& from, const BusId& to) {
  if (from == to) return Link::same;
  static const Nvml nvml;
  Nvml::Device near = nullptr;
  Nvml::Device far = nullptr;
  if (!nvml.is_ready || nvml.find_device(from.data(), &near) != Nvml::ok ||
      nvml.find_device(to.data(), &far) != Nvml::ok)
    return Link::none;
  int answer = 0;
  if (nvml.peer_status(near, far, Nvml::peer_nvlink, &answer) == Nvml::ok && answer == Nvml::ok) return Link::nvlink;
  if (nvml.peer_status(near, far, Nvml::peer_reads, &answer) != Nvml::ok || answer != Nvml::ok) return Link::none;
  // Through a host bridge peer access can be very slow or lose data, so NCCL does without it there too.
  const bool is_near = nvml.common_ancestor(near, far, &answer) == Nvml::ok && answer <= Nvml::through_switches;
  return is_near ? Link::pcie : Link::none;
}

}  // namespace tutti::gpu
