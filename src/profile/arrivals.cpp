#include "profile/arrivals.hpp"

#include <algorithm>
#include <utility>

// Each call has three words: the time of entry with the rank in its low bits, the negative of that time, and the root's
// time. Their maxima give the arrival of the last rank, the first rank, and the root.

namespace tutti::profile {
namespace {

constexpr std::size_t words_per_call = 3;
/// Nanoseconds for over a year.
constexpr int time_bits = 55;

}  // namespace

Arrivals::Arrivals(std::vector<int> members, int rank, Moment start)
    : members_(std::move(members)),
      rank_(rank),
      rank_bits_(static_cast<int>(std::bit_width(members_.size()))),
      coarse_bits_(std::max(time_bits + rank_bits_ - 63, 0)),
      start_(start) {}

Arrivals::Interval& Arrivals::make_room() {
  if (calls_ < most_calls) return batch_.emplace_back();
  std::uint64_t draw = calls_ * 0x9e3779b97f4a7c15U;
  draw = (draw ^ draw >> 32) * 0xd6e8feb86659fd93U;
  const auto slot = static_cast<std::uint64_t>(static_cast<__uint128_t>(draw) * (calls_ + 1) >> 64);
  return slot < most_calls ? batch_[slot] : unsampled_;
}

std::span<std::int64_t> Arrivals::offer(Moment now) {
  const Timeline timeline(start_, end_ = now);
  words_.resize(words_per_call * kept());
  std::int64_t* words = words_.data();
  for (const Interval& interval : stays()) {
    const std::int64_t entry = timeline.nanoseconds_at(interval.entry);
    *words++ = entry >> coarse_bits_ << rank_bits_ | rank_;
    *words++ = -entry;
    *words++ = interval.root == rank_ ? entry : INT64_MIN;
  }
  return words_;
}

void Arrivals::settle(Tally& tally) {
  const Timeline timeline(start_, end_);
  const double ticks_per_nanosecond = 1 / timeline.nanoseconds_per_tick;
  const auto long_time = static_cast<Ticks>(long_nanoseconds * ticks_per_nanosecond);
  const std::int64_t* words = words_.data();
  for (const Interval& interval : stays()) {
    const std::int64_t entry = timeline.nanoseconds_at(interval.entry);
    const std::int64_t last = words[0] >> rank_bits_ << coarse_bits_;
    const int last_rank = static_cast<int>(words[0] & ((1 << rank_bits_) - 1));
    const Ticks time = interval.exit - interval.entry;
    const auto ticks_until = [&](std::int64_t arrival) {
      return static_cast<Ticks>(static_cast<double>(std::max(arrival, entry) - entry) * ticks_per_nanosecond);
    };
    Ticks waited = ticks_until(last);
    int culprit = last_rank;
    if (interval.root >= 0) {
      // A rank that arrived after this one had left has not delayed it, and a rank that arrived soon after the root
      // hardly has.
      const Ticks for_root = ticks_until(words[2]);
      if (waited > time || waited < 2 * for_root) {
        waited = for_root;
        culprit = interval.root;
      }
    }
    // The clocks of two nodes can be a little apart.
    if (time >= long_time && waited > 0 && waited < time + time / 4 && culprit != rank_)
      tally[interval.key].blame(members_[culprit], std::min(waited, time));
    tally.late_calls += last_rank == rank_ && last + words[1] >= late_nanoseconds;
    words += words_per_call;
  }
  start_ = end_;
  settle_without_waits(tally);
}

bool Arrivals::has_long_call(double nanoseconds_per_tick) const {
  const auto long_time = static_cast<Ticks>(long_nanoseconds / nanoseconds_per_tick);
  return std::ranges::any_of(stays(),
                             [&](const Interval& interval) { return interval.exit - interval.entry >= long_time; });
}

void Arrivals::settle_without_waits(Tally& tally) {
  for (const Interval& interval : stays()) tally[interval.key].compared += interval.exit - interval.entry;
  tally.compared_calls += kept();
  calls_ = 0;
}

}  // namespace tutti::profile
