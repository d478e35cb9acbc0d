#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "profile/tally.hpp"

namespace tutti::profile {

/// When one rank entered and left a communicator's blocking collectives. Now and then the ranks compare a batch of
/// these times, by a reduction with MAX, and so learn who has waited for whom. A call itself costs no exchange.
class Arrivals {
 public:
  /// Of a batch with more calls, a random sample of this size is kept, the same on all ranks.
  static constexpr std::size_t most_calls = 1024;
  /// A rank counts as late if it comes last, and this long after the first.
  static constexpr std::int64_t late_nanoseconds = 10'000;

  /// A shorter call counts as having waited for nobody.
  static constexpr double long_nanoseconds = 1'000;

  struct Interval {
    Key key;
    Ticks entry;
    Ticks exit;
    int root;  ///< negative if there is none
  };

  /// `members` are the communicator's ranks in the job, and `start` lies before its first call.
  Arrivals(std::vector<int> members, int rank, Moment start);

  [[gnu::always_inline]] void add(Interval interval) {
    Interval& place = calls_ < batch_.size() ? batch_[calls_] : make_room();
    place.key = interval.key;
    place.entry = interval.entry;
    place.exit = interval.exit;
    place.root = interval.root;
    ++calls_;
  }

  /// Since the last comparison.
  std::uint64_t calls() const { return calls_; }
  std::size_t kept() const { return std::min<std::size_t>(calls_, most_calls); }
  const std::vector<int>& members() const { return members_; }

  /// This rank's input to the reduction, which may be overwritten with the maxima. `now` ends the batch.
  std::span<std::int64_t> offer(Moment now);

  /// Adds the waits to `tally`, once the offer holds the maxima over all members, and starts a new batch.
  void settle(Tally& tally);

  bool has_long_call(double nanoseconds_per_tick) const;
  /// `settle` without a reduction, if no member has a long call.
  void settle_without_waits(Tally& tally);

 private:
  Interval& make_room();
  std::span<const Interval> stays() const { return std::span(batch_).first(kept()); }

  std::vector<int> members_;
  int rank_;
  int rank_bits_;
  int coarse_bits_;  ///< dropped from a time to make room for the rank
  Moment start_;
  Moment end_;
  std::uint64_t calls_ = 0;
  std::vector<Interval> batch_;
  Interval unsampled_{};
  std::vector<std::int64_t> words_;
};

}  // namespace tutti::profile
