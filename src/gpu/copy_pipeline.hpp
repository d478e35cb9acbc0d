#pragma once

#include "gpu/staging_buffer.hpp"

namespace tutti::gpu {

/// Stages a collective in chunks, so that one is on its way from the GPU and one back while the network has a third.
/// Both shadows have one GPU, and no mirror. Either may be null, and in place they are the same.
class Conveyor final : public Feed {
 public:
  Conveyor(Shadow* input, Shadow* output, std::size_t chunk_bytes);
  Conveyor(const Conveyor&) = delete;
  Conveyor& operator=(const Conveyor&) = delete;
  ~Conveyor();

  void need(std::size_t end) override;
  void offer(std::size_t end) override;

 private:
  Shadow* input_;
  Shadow* output_;
  std::size_t chunk_bytes_;
  std::size_t input_bytes_;
  std::size_t ordered_ = 0;
  std::size_t arrived_ = 0;
  std::size_t offered_ = 0;
  std::deque<void*> events_;  ///< of the chunks between those two
};

}  // namespace tutti::gpu
