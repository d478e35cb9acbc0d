#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/arithmetic.hpp"
#include "topology/machine.hpp"

namespace tutti {

/// Where a rank runs. The defaults stand for a machine of which nothing is known.
struct Place {
  /// The domain of a rank that may run in several domains of a level. Such ranks form a domain of their own.
  static constexpr std::int16_t anywhere = -1;

  /// The rank's socket, NUMA domain and last-level cache, from the level with the largest domains to that with the
  /// smallest.
  std::array<std::int16_t, 3> domains{anywhere, anywhere, anywhere};
  /// The rank's share of the last-level cache, or its core's own cache if that is larger.
  std::size_t cache_bytes = 2 * mib;
};

/// The places of ranks that may run on `cpus`.
std::vector<Place> place_ranks(const Machine& machine, std::span<const CpuSet> cpus);

}  // namespace tutti
