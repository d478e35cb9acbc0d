#pragma once

#include <cstdlib>

#include "gpu/machines.hpp"

namespace tutti::gpu_test {

/// The one that DOUBLE_MACHINE names.
inline const GpuMachine& this_machine() {
  const char* name = std::getenv("DOUBLE_MACHINE");
  return gpu_machine(name != nullptr ? name : "one");
}

/// Whether DOUBLE_REFUSES names this.
inline bool refuses(std::string_view what) {
  const char* refused = std::getenv("DOUBLE_REFUSES");
  return refused != nullptr && refused == what;
}

/// A bus id is the GPU's number between these.
inline constexpr const char* bus_id_format = "0000:%02x:00.0";

}  // namespace tutti::gpu_test
