#pragma once

#include <span>

#include "gpu/gpu.hpp"

namespace tutti::tools {

/// The GPU whose turn it is on this rank's node. Collective over the world. Throws Error.
gpu::Gpu& take_gpu();

/// An array on a GPU, with the pinned copy through which a program would stage it for an MPI that knows no GPUs.
class DeviceArray {
 public:
  DeviceArray(gpu::Gpu& gpu, std::size_t elements);

  float* on_device() const { return reinterpret_cast<float*>(device_.get()); }
  float* pinned() const { return reinterpret_cast<float*>(pinned_.get()); }

  // Each returns when its copy has landed.
  void to_pinned() const { copy(pinned_, device_); }
  void from_pinned() const { copy(device_, pinned_); }
  void write(std::span<const float> values) const;
  void read(std::span<float> values) const;

 private:
  void copy(const gpu::Block& to, const gpu::Block& from) const;

  gpu::Gpu& gpu_;
  std::size_t bytes_;
  gpu::Block device_;
  gpu::Block pinned_;
};

}  // namespace tutti::tools
