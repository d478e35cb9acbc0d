#pragma once

#include "gpu/copy_pipeline.hpp"
#include "gpu/staging/device_buffers.hpp"
#include "mpi/call/rewriting.hpp"
#include "mpi/serve/decision.hpp"

namespace tutti::mpi {

/// The arguments of a call with its GPU buffers replaced by staging copies. That is this rank's own affair: its peers,
/// the engine and the MPI see the same call on host memory. All of it throws Error if the GPU fails.
class Staging {
 public:
  Staging(const DecodedCall& call, const DeviceBuffers& buffers, const Decision& decision);

  const Words& words() const { return arguments_.words; }

  /// Tells the buffers of the decoded new call which GPU memory they stand for.
  void mark_buffers(Call& data);

  /// For a persistent send that the MPI has got as it is.
  void fill_before_each_start() { is_sent_on_demand_ = false; }

  /// Queues, and waits for, the copies that the call needs before it starts.
  void prepare();
  void fill();

  /// Queues the copies of the result, after the call has ended.
  void deliver(const progress::Completion& completion);

 private:
  void replace(const DecodedCall& call, const DeviceBuffers& buffers, const DeviceBuffers::Side& side,
               std::optional<gpu::StagingBuffer>& staged);
  void describe_packed(Kind kind, const Signature::Side& at, std::span<const DeviceBuffers::Block> blocks);

  Rewriting arguments_;
  std::optional<gpu::StagingBuffer> send_;
  std::optional<gpu::StagingBuffer> receive_;
  std::size_t chunk_bytes_ = 0;  ///< if the copies overlap with the call
  std::optional<gpu::CopyPipeline> pipeline_;
  bool is_received_message_ = false;  ///< of which only the part that has come is delivered
  bool is_sent_on_demand_ = false;    ///< whoever sends the message copies it from the GPU
  bool is_prepared_ = false;
  Status own_status_;
};

}  // namespace tutti::mpi
