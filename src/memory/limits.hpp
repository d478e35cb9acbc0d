#pragma once

#include <sys/resource.h>

#include <cstddef>
#include <cstdint>

namespace tutti {

/// Under a limit on the address space, each of Tutti's mappings may take the limit divided by this.
inline constexpr std::size_t address_space_share = 16;

/// This process's limit on a resource, or SIZE_MAX.
inline std::size_t soft_limit(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : SIZE_MAX;
}

}  // namespace tutti
