#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>

namespace tutti {

/// Decides whether a challenger beats the usual choice, the holder, for one collective and range of sizes. It times a
/// few of the program's own calls (trials) with each. The race is held again now and then, since machines and programs
/// change. All ranks keep the same state.
class Race {
 public:
  /// Trials are in an order in which no short cycle of the program's calls favours one side.
  static bool is_challengers(unsigned trial) { return std::popcount(trial) % 2 == 1; }

  bool is_on() const { return calls_left_ == 0; }
  bool is_won() const { return is_won_; }
  unsigned trials_done() const { return trials_done_; }
  bool is_challengers_turn() const { return is_on() ? is_challengers(trials_done_) : is_won_; }

  /// How often in a row it has ended as before, or has been put off.
  unsigned repeats() const { return repeats_; }

  /// Counts a call outside the trials.
  void count() { --calls_left_; }
  void end_trial() { ++trials_done_; }

  /// The next trial comes after this many other calls.
  void wait(std::uint32_t calls) { calls_left_ = calls; }
  void put_off(std::uint32_t calls) {
    repeats_ += static_cast<int>(repeats_ < UINT8_MAX);
    wait(calls);
  }

  /// Ends the race with what the ranks have agreed. `wait` has to follow.
  void end(bool is_won) {
    repeats_ = is_won == is_won_ ? std::min(repeats_ + 1, UINT8_MAX) : 0;
    is_won_ = is_won;
    trials_done_ = 0;
  }

 private:
  std::uint32_t calls_left_ = 0;
  std::uint8_t trials_done_ = 0;
  std::uint8_t repeats_ = 0;
  bool is_won_ = false;
};

/// The costs of one race's trials.
struct RaceCosts {
  static constexpr unsigned most_trials = 32;
  static constexpr std::int64_t unknown = INT64_MAX / most_trials;

  /// Time per byte, in no particular unit. A call costs about as much as 16 KiB do.
  static std::int64_t of_call(double seconds, std::size_t bytes) {
    return 1 + static_cast<std::int64_t>(seconds * 1e15 / static_cast<double>(bytes + (16 << 10)));
  }

  RaceCosts() { by_trial.fill(unknown); }

  /// The challenger's cost over the holder's. Only the fastest `kept` of each side count, since disturbances only add.
  double ratio(unsigned trials, unsigned kept) const {
    std::array<std::array<std::int64_t, most_trials>, 2> sides{};
    for (unsigned trial = 0; trial < trials; ++trial) sides[Race::is_challengers(trial)][trial / 2] = by_trial[trial];
    const auto cost_of = [&](bool is_challenger) {
      const auto first = sides[is_challenger].begin();
      std::sort(first, first + trials / 2);
      return static_cast<double>(std::reduce(first, first + kept));
    };
    return cost_of(true) / cost_of(false);
  }

  std::array<std::int64_t, most_trials> by_trial;
};

}  // namespace tutti
