#pragma once

#include "coll/shm/bounds.hpp"
#include "coll/shm/context.hpp"
#include "coll/shm/route.hpp"

namespace tutti {

/// Copies the block that a rank keeps for itself, a piece at a time and when it would otherwise wait.
class OwnBlock {
 public:
  OwnBlock(Context& context, const Call& call, Collective collective, bool keeps) : deliver_(context.delivery(call)) {
    if (!keeps) return;
    const int ranks = context.channel.size();
    from_ = call.send[context.channel.rank()];
    to_ = call.receive[context.channel.rank()];
    end_ = to_.starts_like(from_) ? 0 : std::min(from_.bytes, to_.bytes);
    // With overlapping buffers, the own block's target may hold data still to be sent, or other blocks may overwrite
    // its source.
    tangled_ = is_tangled(call, {call.send, ranks}, {call.receive, ranks});
    if (tangled_ && !has_block_per_reader(collective)) finish();
  }

  bool fits() const { return from_.bytes <= to_.bytes; }

  void copy_until(std::size_t position) {
    position = std::min(position, end_);
    if (position <= copied_) return;
    to_.is_run() && from_.is_run() ? deliver_(to_.data + copied_, from_.data + copied_, position - copied_)
                                   : copy(to_, from_, copied_, position - copied_);
    copied_ = position;
  }

  void finish() { copy_until(end_); }

  /// Spends the time until `wanted` is ready on copying.
  template <class Wanted>
  Wanted while_waiting(Wanted wanted) {
    const std::size_t piece = std::clamp(round_down(end_ / 16, line_bytes), 2 * kib, StagingArea::scratch_bytes);
    while (copied_ < end_ && !tangled_ && !wanted.ready()) copy_until(copied_ + piece);
    return wanted;
  }

 private:
  Delivery deliver_;
  Buffer from_;
  Buffer to_;
  std::size_t copied_ = 0;
  std::size_t end_ = 0;
  bool tangled_ = false;
};

}  // namespace tutti
