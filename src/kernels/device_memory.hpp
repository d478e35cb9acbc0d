#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/function_ref.hpp"

// All that the engine knows of GPUs. The engine gets a message in GPU memory as an ordinary Buffer, whose bytes are a
// staging copy in host memory. Through these interfaces the engine can work while that copy is being made, or do
// without the copy. They throw Error if the GPU fails.

namespace tutti {

struct Span;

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

/// The GPUs of a node's ranks in a collective that spans nodes. Each rank sends one slice of the node's vector, through
/// pinned memory. The calls with `slices`, one for each rank of the node, are collective over the node.
class NodeGpus {
 public:
  /// False if the GPUs cannot work together. Collective over the node.
  virtual bool connect() = 0;

  /// Pinned memory for the rest of the call.
  virtual std::byte* take_pinned(std::size_t bytes) = 0;

  /// Reduces the slices of the node's inputs, and leaves this rank's at `own`.
  virtual void reduce(std::span<const Span> slices, std::byte* own) = 0;
  /// Brings each rank's slice from its `own` into the results of all.
  virtual void share(std::span<const Span> slices, const std::byte* own) = 0;
  /// Copies the whole buffer from one of the node's ranks to the others. Collective over the node.
  virtual void bcast(int root) = 0;

  /// Copy a part of this rank's result from its GPU, or to it.
  virtual void fetch(Span span, std::byte* to) = 0;
  virtual void deliver(Span span, const std::byte* from) = 0;

 protected:
  ~NodeGpus() = default;
};

/// The GPU memory behind a Buffer.
class DeviceMemory {
 public:
  /// What another process of the node needs to read this memory.
  using IpcHandle = std::array<std::uint64_t, 34>;

  /// Whether a message from this memory should go from GPU to GPU.
  virtual bool is_exportable() const = 0;
  /// Queues the packing that `export_to` will wait for. Those that are queued together run as one kernel.
  virtual void start_exporting() = 0;
  /// False if no other process can read this memory.
  virtual bool export_to(IpcHandle& handle) = 0;

  /// Fills the staging copy, unless that has been done. Thread-safe.
  virtual void fill() = 0;

  /// In place of `fill`: calls `take` with each chunk as it arrives in host memory, while later ones are being copied.
  /// The whole copy stays unchanged for as long as it has an owner.
  virtual void stream(std::size_t chunk_bytes,
                      FunctionRef<void(const std::shared_ptr<std::byte>& copy, Span)> take) = 0;

  /// Starts to copy the received bytes before `end` to the GPU.
  virtual void offer(std::size_t end) = 0;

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
