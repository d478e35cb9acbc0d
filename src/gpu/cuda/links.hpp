#pragma once

#include "gpu/driver.hpp"

namespace tutti::gpu {

/// From NVML, which sees all GPUs of the machine whatever CUDA_VISIBLE_DEVICES says. What it cannot tell counts as
/// PCIe.
Link find_link(const BusId& from, const BusId& to);

}  // namespace tutti::gpu
