#include "topology/fabric.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/loaded_object.hpp"
#include "base/text.hpp"

namespace tutti {
namespace {

constexpr int slingshot_gigabits = 200;
/// For a device that does not say, or that a container hides.
constexpr int usual_gigabits = 100;

std::filesystem::directory_iterator entries_of(const std::filesystem::path& folder) {
  std::error_code absent;
  return {folder, absent};
}

/// The number that a file such as `state` ("4: ACTIVE") or `rate` ("100 Gb/sec (4X EDR)") starts with, or 0.
int leading_number(const std::filesystem::path& file) {
  int number = 0;
  std::ifstream(file) >> number;
  return number;
}

int fastest_port_gigabits(const std::filesystem::path& classes) {
  constexpr int active = 4;
  int gigabits = entries_of(classes / "cxi") != std::filesystem::directory_iterator() ? slingshot_gigabits : 0;
  for (const auto& device : entries_of(classes / "infiniband")) {
    // These do RDMA in software, over the kernel's network stack.
    const std::string name = device.path().filename();
    if (name.starts_with("rxe") || name.starts_with("siw")) continue;
    for (const auto& port : entries_of(device.path() / "ports")) {
      if (leading_number(port.path() / "state") != active) continue;
      const int rate = leading_number(port.path() / "rate");
      gigabits = std::max(gigabits, rate > 0 ? rate : usual_gigabits);
    }
  }
  return gigabits;
}

bool is_loaded(std::string_view library) {
  const auto matches = [&](const LoadedObject& object) {
    const std::string_view path = object.path();
    return path.substr(path.rfind('/') + 1).starts_with(library);
  };
  return static_cast<bool>(find_loaded_object(matches));
}

}  // namespace

std::string Fabric::describe() const {
  return "network: RDMA at " + std::to_string(rdma_gigabits) + " Gbit/s" +
         (offloads.empty() ? "" : ", with " + join(offloads, ", "));
}

Fabric find_fabric(const std::string& classes) {
  Fabric fabric{fastest_port_gigabits(classes)};
  if (is_loaded("libsharp_coll.")) fabric.offloads.emplace_back("SHARP");
  if (is_loaded("libhcoll.")) fabric.offloads.emplace_back("HCOLL");
  // Those two work only with an RDMA device. UCC also runs over TCP.
  if (!fabric.offloads.empty() && fabric.rdma_gigabits == 0) fabric.rdma_gigabits = usual_gigabits;
  if (is_loaded("libucc.")) fabric.offloads.emplace_back("UCC");
  return fabric;
}

}  // namespace tutti
