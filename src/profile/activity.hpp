#pragma once

#include <algorithm>
#include <array>

#include "profile/clock.hpp"

namespace tutti::profile {

/// A thread's time in MPI in consecutive intervals, which double in length as the run goes on.
class Activity {
 public:
  static constexpr int most_intervals = 64;

  /// The times count from the start of the run.
  [[gnu::always_inline]] void add(Ticks entry, Ticks exit) {
    entry = std::max<Ticks>(entry, 0);
    while (exit >> shift_ >= most_intervals) [[unlikely]] widen();
    for (Ticks end = 0; entry < exit; entry = end) {
      end = std::min(exit, ((entry >> shift_) + 1) << shift_);
      times_[entry >> shift_] += end - entry;
    }
  }

  Ticks interval() const { return Ticks{1} << shift_; }
  const std::array<Ticks, most_intervals>& times() const { return times_; }

 private:
  void widen() {
    for (int i = 0; i < most_intervals; ++i) times_[i] = i < most_intervals / 2 ? times_[2 * i] + times_[2 * i + 1] : 0;
    ++shift_;
  }

  int shift_ = 10;
  std::array<Ticks, most_intervals> times_{};
};

}  // namespace tutti::profile
