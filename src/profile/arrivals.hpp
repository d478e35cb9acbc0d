#pragma once

#include <span>
#include <vector>

#include "profile/tally.hpp"

namespace tutti::profile {

/// When one rank entered and left a communicator's blocking collectives. Now and then the ranks compare a batch of
/// these, by the maximum of what each offers, and so learn who has waited for whom. A call itself costs no exchange.
class Arrivals {
 public:
  /// A batch of more calls is a random sample of them, the same on all ranks.
  static constexpr std::size_t most_calls = 1024;
  /// A rank counts as late if it comes last, and this long after the first.
  static constexpr std::int64_t late_nanoseconds = 10'000;

  struct Stay {
    Key key;
    Ticks entry;
    Ticks exit;
    int root;  ///< negative if there is none
  };

  /// `members` are the communicator's ranks in the job, and `start` lies before its first call.
  Arrivals(std::vector<int> members, int rank, Moment start);

  [[gnu::always_inline]] void add(const Stay& stay) { ++calls_ <= most_calls ? batch_.push_back(stay) : sample(stay); }

  /// Since the last comparison.
  std::uint64_t calls() const { return calls_; }
  std::size_t kept() const { return batch_.size(); }
  const std::vector<int>& members() const { return members_; }

  /// This rank's words for the comparison, which it may overwrite with the maxima. `now` ends the batch.
  std::span<std::int64_t> offer(Moment now);

  /// Enters the outcome, once the offer holds the maxima over all members, and starts a new batch.
  void settle(Tally& tally);

 private:
  void sample(const Stay& stay);

  std::vector<int> members_;
  int rank_;
  int rank_bits_;
  int coarse_bits_;  ///< dropped from a time to make room for the rank
  Moment start_;
  Moment end_;
  std::uint64_t calls_ = 0;
  std::vector<Stay> batch_;
  std::vector<std::int64_t> words_;
};

}  // namespace tutti::profile
