#include "gpu/copy_pipeline.hpp"

#include "base/error.hpp"

namespace tutti::gpu {
namespace {

/// Results share the GPU's queue with the input, so only this many input chunks are queued ahead.
constexpr std::size_t chunks_ahead = 4;

}  // namespace

CopyPipeline::CopyPipeline(StagingBuffer* input, StagingBuffer* output, std::size_t chunk_bytes)
    : input_(input),
      output_(output),
      chunk_bytes_(chunk_bytes),
      input_bytes_(input != nullptr ? input->longest_bytes() : 0) {}

CopyPipeline::~CopyPipeline() {
  try {
    for (void* event : events_) input_->home().await(event);
  } catch (const Error&) {
    // The call has failed already, and whoever next waits for the GPU gets the error.
  }
}

void CopyPipeline::need(std::size_t end) {
  const bool is_paced = end != SIZE_MAX;
  end = std::min(end, input_bytes_);
  for (; ordered_ < std::min(end + chunks_ahead * chunk_bytes_, input_bytes_); ordered_ += chunk_bytes_) {
    input_->fetch({ordered_, chunk_bytes_});
    events_.push_back(input_->home().mark());
  }
  for (; arrived_ < end; arrived_ += chunk_bytes_) {
    void* event = events_.front();
    events_.pop_front();
    input_->home().await(event);
    input_->home().counts.fed += arrived_ > 0 && is_paced;
  }
}

void CopyPipeline::offer(std::size_t end) {
  if (output_ != nullptr) output_->offer(round_down(end, chunk_bytes_));
}

}  // namespace tutti::gpu
