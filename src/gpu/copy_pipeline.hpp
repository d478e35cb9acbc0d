#pragma once

#include "gpu/staging_buffer.hpp"

namespace tutti::gpu {

/// Stages a collective's GPU buffers in chunks, so that one chunk is copied from the GPU and one back while the network
/// has a third. Each staging buffer must belong to one GPU and have no mirror. Either may be null, and in place they
/// are the same.
class CopyPipeline final : public StagingPipeline {
 public:
  CopyPipeline(StagingBuffer* input, StagingBuffer* output, std::size_t chunk_bytes);
  CopyPipeline(const CopyPipeline&) = delete;
  CopyPipeline& operator=(const CopyPipeline&) = delete;
  ~CopyPipeline();

  void need(std::size_t end) override;
  void offer(std::size_t end) override;

 private:
  StagingBuffer* input_;
  StagingBuffer* output_;
  std::size_t chunk_bytes_;
  std::size_t input_bytes_;
  std::size_t ordered_ = 0;
  std::size_t arrived_ = 0;
  std::deque<void*> events_;  ///< of the chunks between `arrived_` and `ordered_`
};

}  // namespace tutti::gpu
