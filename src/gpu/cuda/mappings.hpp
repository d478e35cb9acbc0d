#pragma once

#include "gpu/host_pages.hpp"

namespace tutti::gpu {

/// Points the driver's references to mmap at a function that also clears the cache. To be called once.
HostPages& watch_drivers_mappings();

}  // namespace tutti::gpu
