#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>

namespace tutti {

/// Tells one job or process from others.
inline std::uint64_t random_key() {
  std::uint64_t key = std::chrono::steady_clock::now().time_since_epoch().count();  // in case a sandbox refuses
  return getentropy(&key, sizeof key) == 0 ? key : key ^ getpid();
}

}  // namespace tutti
