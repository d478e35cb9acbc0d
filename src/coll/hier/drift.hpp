#pragma once

#include <algorithm>
#include <bit>
#include <limits>
#include <map>

#include "base/arithmetic.hpp"
#include "base/collective.hpp"

namespace tutti {

/// Notices that calls have become much slower or faster, from batches of calls of one collective and similar size.
/// Given the same calls and the same agreed times, all ranks decide alike.
class Drift {
 public:
  /// Shorter calls measure latency and late ranks more than a link's bandwidth.
  static constexpr std::size_t least_bytes = 64 * kib;

  /// Records a call. At the end of a batch it calls `agree` with this rank's least time per byte in the batch, and
  /// `agree` returns the maximum over all ranks. True if that maximum is far from the first batch's.
  template <class Agree>
  bool record(Collective collective, std::size_t bytes, float seconds, Agree agree) {
    Batch& batch = batches_[{collective, std::bit_width(bytes)}];
    batch.least = std::min(batch.least, seconds / static_cast<float>(bytes));
    if (++batch.calls < batch_calls_) return false;
    const float now = agree(batch.least);
    batch = {.usual = batch.usual > 0 ? batch.usual : now};
    return now > factor * batch.usual || now < batch.usual / factor;
  }

  /// Starts over after the links were timed. After each false alarm, batches are twice as long.
  void restart(bool has_changed) {
    batches_.clear();
    batch_calls_ = has_changed ? least_calls : std::min(2 * batch_calls_, most_calls);
  }

 private:
  static constexpr float factor = 1.5;
  static constexpr int least_calls = 3;
  static constexpr int most_calls = 3 << 10;

  struct Batch {
    float usual = 0;
    float least = std::numeric_limits<float>::infinity();
    int calls = 0;
  };

  std::map<std::pair<Collective, int>, Batch> batches_;
  int batch_calls_ = least_calls;
};

}  // namespace tutti
