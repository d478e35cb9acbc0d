#include "node/channel.hpp"

#include <cassert>
#include <cstdlib>

namespace tutti {
static size_t W = getenv("X_W") ? atol(getenv("X_W")) * 1024 : Ring::stage_bytes;

Channel::Channel(int rank, std::span<Ring* const> rings, std::uint64_t first_call, Waiter::Options waiting)
    : rank_(rank), size_(static_cast<int>(rings.size())), call_(first_call), own_(rings[rank]), waiter_(waiting) {
  peers_.reserve(size_);
  others_.reserve(size_);
  for (const Ring* ring : rings) peers_.push_back({ring, {}});
  for (int distance = 1; distance < size_; ++distance) others_.push_back((rank + distance) % size_);
  own_->progress.store({call_, 0});
}

bool Channel::try_stage(std::size_t bytes) {
  assert(bytes <= Ring::step_bytes);
  bytes = round_up(bytes, line_bytes);
  if (stage_head_ % W + bytes > W) stage_head_ = round_up(stage_head_, W);
  for (; oldest_stretch_ != next_stretch_; ++oldest_stretch_) {
    const Stretch& oldest = stretches_[oldest_stretch_ % stretches_.size()];
    const bool in_the_way =
        stage_head_ + bytes > oldest.start + W || next_stretch_ - oldest_stretch_ == stretches_.size();
    if (!in_the_way) break;
    if (!has_ended(oldest.lease)) return false;
  }
  draft_.payload = own_->stage + stage_head_ % W;
  draft_.staged_bytes = bytes;
  return true;
}

void Channel::commit_stage(const Lease& lease) {
  stretches_[next_stretch_++ % stretches_.size()] = {stage_head_, lease};
  stage_head_ += draft_.staged_bytes;
}

}  // namespace tutti
