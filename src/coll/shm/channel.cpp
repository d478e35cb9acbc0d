#include "coll/shm/channel.hpp"

#include <algorithm>

#include "base/assert.hpp"
#include "base/long_wait.hpp"

namespace tutti {

namespace {

bool has_large_slots(std::size_t ranks) { return ranks <= LargeSlots::most_ranks; }

}  // namespace

Channel::Channel(int rank, StagingPool& staging_pool, std::span<const ArenaIndex> segments, std::uint64_t first_call,
                 Options options)
    : rank_(rank),
      size_(narrow<int>(segments.size())),
      first_slot_bytes_(has_large_slots(size_) ? sizeof(LargeSlots::first[0]) : sizeof(TeamSegment::slots.first[0])),
      inline_bytes_(first_slot_bytes_ - sizeof(Header)),
      later_mask_((has_large_slots(size_) ? sizeof(LargeSlots::later) : sizeof(TeamSegment::slots.later)) / line_bytes -
                  1),
      peers_(size_),
      waiter_(options.waiting),
      lines_migrate_(options.lines_migrate),
      uses_ping_pongs_(lines_migrate_ && size_ == 2),
      staging_pool_(staging_pool),
      arena_(staging_pool.arena()),
      segments_(size_),
      later_uses_(later_mask_ + 1) {
  others_.reserve(size_);
  for (int distance = 1; distance < size_; ++distance) others_.push_back((rank + distance) % size_);
  renew(segments, first_call);
  if (options.reports_mismatches) watch_for_mismatches();
  waiter_.explain = [this](LongWait& wait) {
    wait.name_call(Fingerprint::in(key_).describe());
    for (const int peer : others_)
      wait.peers[peers_[peer].node_rank] = key_of(peer) >> Fingerprint::bits < key_ >> Fingerprint::bits;
  };
}

void Channel::end() {
  is_staging_ = false;
  if (std::exchange(staging_, nullptr) != nullptr) staging_pool_.forget(&segments_);
}

void Channel::renew(std::span<const ArenaIndex> segments, std::uint64_t first_call) {
  end();
  call_ = first_call;
  short_fingerprint_ = 0;
  first_offset_ = offset_of_first(call_);
  next_first_offset_ = offset_of_first(call_ + 1);
  rank_names.clear();
  for (int peer = 0; peer < size_; ++peer) {
    const ArenaIndex index = segments[peer];
    TeamSegment& segment = arena_.segment(index);
    void* slots = has_large_slots(size_) ? static_cast<void*>(&arena_.large_slots(index)) : &segment.slots;
    // Nobody reads this rank's segment any more, so all its slots are free.
    peers_[peer] = {&segment, static_cast<std::byte*>(slots), {first_call, 0}, {}, arena_.owner_of(index)};
    segments_[peer] = &segment;
    if (peer == rank_) own_ = &segment;
    if (size_ == 2) ping_pongs_[peer] = arena_.ping_pong(index).data;
  }
  own_slots_ = peers_[rank_].slots;
  own_->progress.store({call_, 0});
  held_[0] = rank_ + 1;
  held_count_ = uses_ping_pongs_;
}

const std::byte* Channel::distant_payload(std::uint32_t place, int sender) const {
  if (place < first_staged_place) return ping_pongs_[place - 1];
  return area_of(sender, place / first_staged_place - 1).stage + place % first_staged_place * line_bytes;
}

StagingQueue& Channel::resume_staging() {
  if (staging_ == nullptr || !staging_->try_resume(&segments_)) staging_ = &staging_pool_.take(&segments_);
  is_staging_ = true;
  return *staging_;
}

void Channel::pause_staging() {
  is_staging_ = false;
  staging_->pause(&segments_);
}

void Channel::watch_for_mismatches() {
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

std::byte* Channel::await_first_room(std::size_t bytes) { return wait(room(0, bytes)); }

bool Channel::try_clear(std::uint64_t start, std::size_t bytes) {
  StagingQueue& queue = *staging_;
  for (; queue.oldest != queue.next; ++queue.oldest) {
    const StagingQueue::Allocation& oldest = queue.allocations[queue.oldest % queue.allocations.size()];
    const bool overlaps = start + bytes > oldest.start + StagingArea::staging_bytes ||
                          queue.next - queue.oldest == queue.allocations.size();
    if (!overlaps) break;
    if (!has_ended(oldest.use)) return false;
  }
  return true;
}

bool Channel::try_allocate(std::size_t bytes) {
  TUTTI_ASSERT(bytes <= StagingArea::step_bytes);
  bytes = round_up(bytes, line_bytes);
  StagingQueue& queue = staging();
  queue.window_bytes = std::max(queue.window_bytes, bytes * StagingArea::steps_per_staging_buffer);
  if (const std::size_t end = queue.head % StagingArea::staging_bytes + bytes; end > queue.window_bytes) {
    if (const std::uint64_t wrapped = round_up(queue.head, StagingArea::staging_bytes); try_clear(wrapped, bytes)) {
      queue.head = wrapped;
    } else if (end <= StagingArea::staging_bytes) {
      queue.window_bytes = end;  // new pages cost less than waiting for a late reader
    } else {
      return false;
    }
  }
  if (!try_clear(queue.head, bytes)) return false;
  const std::size_t offset = queue.head % StagingArea::staging_bytes;
  pending_.payload = queue.area.stage + offset;
  pending_.place = (queue.row + 1) * first_staged_place + offset / line_bytes;
  pending_.staged_bytes = bytes;
  return true;
}

void Channel::commit_allocation(const Use& use) {
  StagingQueue& queue = *staging_;
  queue.allocations[queue.next++ % queue.allocations.size()] = {queue.head, use};
  queue.head += pending_.staged_bytes;
  if (lines_migrate_) return;
  // The first touch of a page costs about ten passes over it, so the part in use grows only with the traffic.
  constexpr std::size_t passes_per_new_page = 32;
  queue.window_bytes =
      std::min(queue.window_bytes + pending_.staged_bytes / passes_per_new_page, StagingArea::staging_bytes);
}

}  // namespace tutti
