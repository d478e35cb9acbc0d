#pragma once

#include "gpu/gpu.hpp"

namespace tutti::gpu {

/// Equal blocks of a regular layout in device memory, as another process of the node can reach them.
struct ExportedBuffer {
  Offer offer;
  Place place;  ///< of the first block, from the start of the allocation
  std::int64_t stride = 0;

  /// The program's own memory. Empty if the blocks are irregular, not in one allocation that can be shared, or in runs
  /// so short that packing them first moves less over a link.
  static std::optional<ExportedBuffer> of(Gpu& gpu, const Buffer& first, std::ptrdiff_t stride = 0, int blocks = 1);

  /// A part of the GPU's scratch block.
  static ExportedBuffer in_scratch(Gpu& gpu, Address address);

  /// Opens the allocation and returns the first block. Empty if `gpu` cannot reach it.
  std::optional<End> open(Gpu& gpu) const;
};

}  // namespace tutti::gpu
