#include "coll/shm/channel.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/assert.hpp"

namespace tutti {

Channel::Channel(int rank, std::span<TeamSegment* const> segments, std::uint64_t first_call, Options options)
    : rank_(rank),
      size_(narrow<int>(segments.size())),
      peers_(size_),
      waiter_(options.waiting),
      lines_migrate_(options.lines_migrate),
      reports_mismatches_(options.reports_mismatches) {
  others_.reserve(size_);
  for (int distance = 1; distance < size_; ++distance) others_.push_back((rank + distance) % size_);
  renew(segments, first_call);
}

void Channel::renew(std::span<TeamSegment* const> segments, std::uint64_t first_call) {
  call_ = first_call;
  short_fingerprint_ = 0;
  first_offset_ = offset_of_first(call_);
  next_first_offset_ = offset_of_first(call_ + 1);
  rank_names.clear();
  own_ = segments[rank_];
  // Nobody reads this segment any more, so all its slots are free.
  for (int peer = 0; peer < size_; ++peer) peers_[peer] = {segments[peer], {first_call, 0}};
  own_->progress.store({call_, 0});

  const bool has_ping_pongs =
      lines_migrate_ && size_ == 2 && std::abs(segments[1]->ping_pong - segments[0]->ping_pong) < Header::reach_bytes;
  ping_pongs_ = {};
  if (has_ping_pongs) ping_pongs_ = {own_->ping_pong, segments[1 - rank_]->ping_pong};
  held_ = ping_pongs_;
  held_count_ = has_ping_pongs;
}

void Channel::watch_for_mismatches() {
  if (!reports_mismatches_) return;
  waiter_.watchdog = [this] {
    const auto name = [&](int rank) { return rank_names.empty() ? rank : rank_names[rank]; };
    for (const int peer : others_) {
      const std::uint64_t key = key_of(peer);
      if (key == key_ || key >> Fingerprint::bits != key_ >> Fingerprint::bits) continue;
      // Keeps the ranks in step if their error handlers return.
      finish_call();
      throw Mismatch({name(rank_), Fingerprint::in(key_)}, {name(peer), Fingerprint::in(key)}, false);
    }
  };
}

void Channel::await_end(const Use& use) {
  waiter_.until([&] { return has_ended(use); });
}

bool Channel::try_clear(std::uint64_t start, std::size_t bytes) {
  for (; oldest_allocation_ != next_allocation_; ++oldest_allocation_) {
    const Allocation& oldest = allocations_[oldest_allocation_ % allocations_.size()];
    const bool overlaps = start + bytes > oldest.start + TeamSegment::staging_bytes ||
                          next_allocation_ - oldest_allocation_ == allocations_.size();
    if (!overlaps) break;
    if (!has_ended(oldest.use)) return false;
  }
  return true;
}

bool Channel::try_allocate(std::size_t bytes) {
  TUTTI_ASSERT(bytes <= TeamSegment::step_bytes);
  bytes = round_up(bytes, line_bytes);
  std::size_t& window_bytes = own_->window_bytes;
  window_bytes = std::max(window_bytes, bytes * TeamSegment::steps_per_staging_buffer);
  if (const std::size_t end = staging_head_ % TeamSegment::staging_bytes + bytes; end > window_bytes) {
    if (const std::uint64_t wrapped = round_up(staging_head_, TeamSegment::staging_bytes); try_clear(wrapped, bytes)) {
      staging_head_ = wrapped;
    } else if (end <= TeamSegment::staging_bytes) {
      window_bytes = end;  // new pages cost less than waiting for a late reader
    } else {
      return false;
    }
  }
  if (!try_clear(staging_head_, bytes)) return false;
  pending_.payload = own_->stage + staging_head_ % TeamSegment::staging_bytes;
  pending_.staged_bytes = bytes;
  return true;
}

void Channel::commit_allocation(const Use& use) {
  allocations_[next_allocation_++ % allocations_.size()] = {staging_head_, use};
  staging_head_ += pending_.staged_bytes;
  if (lines_migrate_) return;
  // The first touch of a page costs about ten passes over it, so the part in use grows only with the traffic.
  constexpr std::size_t passes_per_new_page = 32;
  own_->window_bytes =
      std::min(own_->window_bytes + pending_.staged_bytes / passes_per_new_page, TeamSegment::staging_bytes);
}

}  // namespace tutti
