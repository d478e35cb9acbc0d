#include "coll/nbc/admission.hpp"

#include <utility>

namespace tutti {
namespace {

/// Small calls share one decision, since each decision moves the log's cache line between the ranks.
constexpr std::size_t small_bytes = 32 * kib;
constexpr std::uint64_t small_calls_per_decision = 32;

/// Each run of admitted calls is charged at least this much, so a word of the log is reused only once all ranks are
/// past it.
constexpr std::size_t run_bytes = Admission::cap_bytes / (std::tuple_size_v<Admission::Log> / 4);

}  // namespace

bool Admission::admits(std::size_t bytes, const View& view) {
  const bool opens_batch = asked_++ % small_calls_per_decision == 0;
  bool verdict = admits_small_;
  if (opens_batch || bytes > small_bytes) {
    const std::uint64_t earlier_run = run_;
    verdict = agree(make_room(bytes, view));
    if (opens_batch) admits_small_ = verdict;
    if (verdict && run_ != earlier_run) recent_bytes_ += run_bytes;
  }
  if (verdict) recent_bytes_ += bytes;
  return verdict;
}

bool Admission::make_room(std::size_t bytes, const View& view) {
  if (recent_bytes_ > 0)
    charged_bytes_ += charges_.emplace_back(Charge{view.started, std::exchange(recent_bytes_, 0)}).bytes;
  while (charged_bytes_ + bytes > view.room_bytes) {
    if (charges_.empty() || !view.have_all_finished(charges_.front().call)) return false;
    charged_bytes_ -= charges_.front().bytes;
    charges_.pop_front();
  }
  return true;
}

bool Admission::agree(bool own_verdict) {
  while (asked_ > run_start_) {
    std::atomic<std::uint64_t>& slot = log_[run_ % log_.size()];
    std::uint64_t word = slot.load();
    // A word left over from an earlier run names a call before this run's start.
    const std::uint64_t last = word / 2;
    if (asked_ <= last) break;
    if (last >= run_start_ && word % 2 == 1) {
      ++run_;
      run_start_ = last + 1;
    } else {
      slot.compare_exchange_strong(word, own_verdict == (run_ % 2 == 0) ? 2 * asked_ : 2 * (asked_ - 1) + 1);
    }
  }
  return run_ % 2 == 0;
}

}  // namespace tutti
