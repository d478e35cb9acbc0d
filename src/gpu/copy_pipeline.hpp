#pragma once

#include "gpu/staging_buffer.hpp"

namespace tutti::gpu {

/// Stages a collective in chunks, so that one is on its way from the GPU and one back while the network has a third.
/// Both staging buffers have one GPU, and no mirror. Either may be null, and in place they are the same.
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
  std::size_t offered_ = 0;
  std::deque<void*> events_;  ///< of the chunks between those two
};

}  // namespace tutti::gpu
