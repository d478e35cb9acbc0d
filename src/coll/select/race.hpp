#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace tutti {

/// Decides whether an algorithm, the challenger, beats the next choice in the plan, for one collective and range of
/// sizes. It times a few of the program's own calls (trials) with each. The race is held again now and then, since
/// machines and programs change.
class Race {
 public:
  static constexpr std::uint32_t trials = 6;
  static constexpr std::uint32_t calls_between = 1000;

  bool is_on() const { return calls_ < trials; }
  bool is_challengers_turn() const { return is_on() ? calls_ % 2 == 1 : won_; }

  /// Counts a call outside the trials.
  void count() {
    if (++calls_ == trials + calls_between) *this = {};
  }

  /// Enters this trial's cost. The best of each side counts, since disturbances only add.
  void record(double seconds_per_byte) {
    double& best = is_challengers_turn() ? challenger_ : holder_;
    best = std::min(best, seconds_per_byte);
  }

  /// Whether this rank has seen the challenger win clearly. The margin is there because a trial hides that the
  /// challenger makes ranks wait for each other.
  bool looks_won() const { return challenger_ < 0.95 * holder_; }

  /// Ends a trial, with what the ranks have agreed.
  void end_trial(bool won) {
    won_ = won;
    ++calls_;
  }

 private:
  std::uint32_t calls_ = 0;
  bool won_ = false;
  double holder_ = std::numeric_limits<double>::infinity();
  double challenger_ = std::numeric_limits<double>::infinity();
};

}  // namespace tutti
