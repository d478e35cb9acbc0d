#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// All that the engine knows of GPUs. The engine gets a message in GPU memory as an ordinary Buffer, whose bytes are a
// staging copy in host memory. Through these interfaces the engine can work while that copy is being made, or do
// without the copy. They throw Error if the GPU fails.

namespace tutti {

/// Copies a collective's input from the GPU, and its result back, while the collective runs. Each `end` is a position
/// within every block.
class StagingPipeline {
 public:
  /// Returns when the input before `end` is in host memory. No byte of input or result may be touched before that.
  virtual void need(std::size_t end) = 0;
  void need_all() { need(SIZE_MAX); }

  /// The result before `end` is final, and may go to the GPU.
  virtual void offer(std::size_t end) = 0;

 protected:
  ~StagingPipeline() = default;
};

/// The GPU memory behind a Buffer.
class DeviceMemory {
 public:
  /// What another process of the node needs to read this memory.
  using IpcHandle = std::array<std::uint64_t, 25>;

  /// False if no other process can read this memory, or should.
  virtual bool export_to(IpcHandle& handle) = 0;

  /// Fills the staging copy, unless that has been done. Thread-safe.
  virtual void fill() = 0;

  /// Receives the first `bytes` straight from another GPU. False if this GPU cannot reach that one. Pulls that are
  /// started together run as one kernel.
  virtual bool start_pull(const IpcHandle& handle, std::size_t bytes) = 0;
  virtual void finish_pull() = 0;

  /// If not null, the staging copy is still empty, and a collective fills it through this pipeline.
  virtual StagingPipeline* pipeline() = 0;

 protected:
  ~DeviceMemory() = default;
};

}  // namespace tutti
