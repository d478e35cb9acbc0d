#include "regions/partition.hpp"

namespace tutti::regions {
namespace {

/// An item of the queue is an extent, or a slot with this for its pages. So none is 0.
constexpr std::uint32_t mark_of_slot = UINT32_MAX;

}  // namespace

Partition::Partition(const Geometry& geometry, int rank, Homes& homes)
    : geometry_(geometry), rank_(rank), homes_(homes) {
  add_free({rank * geometry.pages, geometry.pages});
}

void Partition::enqueue(int home, std::uint64_t item) {
  // The queue has room for all that its rank can give out.
  const std::uint64_t position = homes_.fetch_add(home, geometry_.queue_tail(), 1);
  homes_.fetch_add(home, geometry_.queue_place(position), item);
}

void Partition::give_back(Extent extent) { enqueue(geometry_.home_of(extent), extent.word()); }

void Partition::give_back_slot(std::uint32_t slot) {
  enqueue(static_cast<int>(slot / geometry_.slots), Extent{slot, mark_of_slot}.word());
}

void Partition::collect() {
  for (const std::uint64_t tail = homes_.fetch_add(rank_, geometry_.queue_tail(), 0); queue_head_ < tail;
       ++queue_head_) {
    const std::size_t place = geometry_.queue_place(queue_head_);
    std::uint64_t item = 0;
    // Whoever has taken the place is about to fill it.
    homes_.wait_until([&] { return (item = homes_.fetch_add(rank_, place, 0)) != 0; });
    const Extent extent = Extent::from_word(item);
    if (extent.pages == mark_of_slot) {
      returned_slots_.push_back(extent.first);
    } else {
      add_free(extent);
      --extents_;
    }
    homes_.fetch_add(rank_, place, -item);
  }
}

void Partition::remove_free(Extent extent) {
  free_by_place_.erase(extent.first);
  free_by_length_.erase({extent.pages, extent.first});
}

void Partition::add_free(Extent extent) {
  if (const auto next = free_by_place_.find(extent.end()); next != free_by_place_.end()) {
    extent.pages += next->second;
    remove_free({next->first, next->second});
  }
  if (const auto next = free_by_place_.lower_bound(extent.first); next != free_by_place_.begin()) {
    if (const Extent before{std::prev(next)->first, std::prev(next)->second}; before.end() == extent.first) {
      remove_free(before);
      extent = {before.first, before.pages + extent.pages};
    }
  }
  free_by_place_.emplace(extent.first, extent.pages);
  free_by_length_.emplace(extent.pages, extent.first);
}

Extent Partition::split_off(Extent free, std::uint32_t wanted) {
  const Extent taken{free.first, std::min(wanted, free.pages)};
  remove_free(free);
  if (taken.pages < free.pages) add_free({taken.end(), free.pages - taken.pages});
  return taken;
}

std::optional<Extent> Partition::take(std::uint32_t least, std::uint32_t wanted) {
  const std::scoped_lock lock(mutex_);
  collect();
  if (free_by_length_.empty() || extents_ == geometry_.most_extents()) return std::nullopt;
  auto best = free_by_length_.lower_bound({wanted, 0});
  if (best == free_by_length_.end() && (--best)->first < least) return std::nullopt;
  ++extents_;
  return split_off({best->second, best->first}, wanted);
}

std::uint32_t Partition::extend(Extent extent, std::uint32_t least, std::uint32_t wanted) {
  if (geometry_.home_of(extent) != rank_) return 0;
  const std::scoped_lock lock(mutex_);
  collect();
  const auto next = free_by_place_.find(extent.end());
  if (next == free_by_place_.end() || next->second < least) return 0;
  return split_off({next->first, next->second}, wanted).pages;
}

std::optional<std::uint32_t> Partition::take_slot() {
  const std::scoped_lock lock(mutex_);
  collect();
  // Threads that have waited for the destroyed region may still have tickets.
  const auto is_unused = [&](std::uint32_t slot) {
    return static_cast<std::uint32_t>(homes_.fetch_add(rank_, geometry_.word_of(slot, Geometry::entry), 0)) == 0;
  };
  if (const auto found = std::ranges::find_if(returned_slots_, is_unused); found != returned_slots_.end()) {
    const std::uint32_t slot = *found;
    returned_slots_.erase(found);
    return slot;
  }
  if (touched_slots_ == geometry_.slots) return std::nullopt;
  return rank_ * geometry_.slots + touched_slots_++;
}

}  // namespace tutti::regions
