#pragma once

#include "gpu/driver.hpp"

namespace tutti::gpu {

/// Asks NVML, which sees all GPUs of the node whatever CUDA_VISIBLE_DEVICES says. A link that it cannot tell counts as
/// PCIe.
Link find_link(const BusId& from, const BusId& to);

}  // namespace tutti::gpu
