#pragma once

#include "gpu/copy_pipeline.hpp"
#include "mpi/face/gpu/buffers.hpp"
#include "mpi/face/gpu/rewriting.hpp"

namespace tutti::mpi {

/// A call whose device buffers have been replaced by staging buffers. That is this rank's own affair: its peers, the
/// engine and the host see the same call on host memory. All of it throws Error if the GPU fails.
class Staging {
 public:
  Staging(const Buffers& buffers, const Words& words);

  const Words& words() const { return arguments_.words; }
  /// Where a blocking receive leaves its status; null for other calls.
  const MPI_Status* status() const { return status_; }

  /// What the wrapper may leave unfilled or undelivered.
  Leeway::Terms terms();

  /// For a persistent request that the host has got, whose starts no wrapper sees.
  void take_back_leeway() { shows_message_ = false; }

  /// Queues, and waits for, the copies that the call needs before it starts.
  void prepare();
  void fill();

  /// Queues the copies of the result, after the call has ended with this code. Only a receive needs the status.
  void deliver(int code, const MPI_Status* status);

 private:
  void choose_leeway(const Buffers& buffers);
  void replace(const Buffers& buffers, const Buffers::Side& side, std::optional<gpu::StagingBuffer>& staging_buffer);
  void describe_packed(const Buffers& buffers, const Buffers::Side& side, std::span<const Buffers::Block> blocks);

  Rewriting arguments_;
  std::optional<gpu::StagingBuffer> send_;
  std::optional<gpu::StagingBuffer> receive_;
  std::size_t chunk_bytes_ = 0;  ///< if the call is fed
  std::optional<gpu::CopyPipeline> copy_pipeline_;
  bool shows_message_ = false;
  bool pulls_message_ = false;
  bool trusts_status_ = false;
  bool is_prepared_ = false;
  MPI_Status own_status_{};
  MPI_Status* status_ = nullptr;
};

}  // namespace tutti::mpi
