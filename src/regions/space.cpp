#include "regions/space.hpp"

#include <utility>

namespace tutti::regions {
namespace {

using enum Geometry::Field;

constexpr std::uint64_t one_generation = std::uint64_t{1} << 32;
/// The readers' count may overflow, which leaves the writers' alone.
constexpr std::uint64_t one_reader = std::uint64_t{1} << 40;
/// A region grows by this part of its size, which bounds what it leaves unused.
constexpr std::uint32_t growth_divisor = 8;
/// A small one doubles.
constexpr std::uint32_t least_step_pages = 8;

std::uint64_t ticket_of(Access access) { return access == Access::read ? one_reader : 1; }
std::uint64_t state_with(std::uint64_t version) { return 2 * (version + 1); }

}  // namespace

Space::Space(const Geometry& geometry, int rank, std::byte* data, NodeCopy* copies, Homes& homes)
    : data_(data),
      copies_(copies),
      slot_count_(std::uint64_t{geometry.slots} * geometry.ranks),
      rank_key_(static_cast<std::uint64_t>(rank) << 42),
      geometry_(geometry),
      homes_(homes),
      partition_(geometry, rank, homes) {}

std::uint64_t Space::add(Region region, Geometry::Field field, std::uint64_t addend) {
  const std::uint32_t slot = slot_of(region);
  return homes_.fetch_add(static_cast<int>(slot / geometry_.slots), geometry_.word_of(slot, field), addend);
}

bool Space::exists(Region region) { return is_well_formed(region) && add(region, entry, 0) >> 32 == region >> 32; }

/// For a call that needs a hold which this thread lacks.
Result Space::refuse(Region region) { return exists(region) ? Result::not_held : Result::bad_argument; }

std::optional<Space::Hold> Space::hold_of(Region region) {
  const std::scoped_lock lock(mutex_);
  const auto found = holds_.find({region, thread_key()});
  return found != holds_.end() ? std::optional(found->second) : std::nullopt;
}

void Space::keep(Region region, Hold hold) {
  if (hold.access == Access::write) start_writing(region);
  const std::scoped_lock lock(mutex_);
  holds_.emplace(std::pair(region, thread_key()), hold);
}

void Space::forget(Region region) {
  const std::scoped_lock lock(mutex_);
  holds_.erase({region, thread_key()});
}

/// Empty if the region has been destroyed.
std::optional<Space::Hold> Space::lock(Region region, Access access) {
  if (!is_well_formed(region)) return std::nullopt;
  // A slot with users gets no new region, so a ticket is never one of another region's lock.
  if (add(region, entry, 1) >> 32 != region >> 32) {
    add(region, entry, -1);
    return std::nullopt;
  }
  const std::uint64_t earlier = add(region, requests, ticket_of(access));
  const std::uint64_t awaited_bits = access == Access::read ? one_reader - 1 : UINT64_MAX;
  homes_.wait_until([&] { return ((add(region, completions, 0) ^ earlier) & awaited_bits) == 0; });
  const Hold hold{access, earlier % one_reader};
  // Destroying counts as a write, which no copy has.
  if (copies_[slot_of(region)].state.load(std::memory_order_acquire) == state_with(hold.version) || exists(region))
    return hold;
  unlock(region, access);
  return std::nullopt;
}

void Space::unlock(Region region, Access access) {
  add(region, completions, ticket_of(access));
  add(region, entry, -1);
}

void Space::update_copy(Region region, Hold hold) {
  NodeCopy& copy = copies_[slot_of(region)];
  const std::uint64_t current = state_with(hold.version);
  std::uint64_t state = copy.state.load(std::memory_order_acquire);
  if (state < current - 1 && copy.state.compare_exchange_strong(state, current - 1, std::memory_order_acquire)) {
    homes_.synchronize();
    copy.head = Extent::from_word(add(region, head, 0));
    for (Extent extent = copy.head; extent.pages > 0; extent = header_of(extent).earlier) {
      if (is_elsewhere(extent)) homes_.get(extent, offset_of(extent.pages));
    }
    copy.state.store(current, std::memory_order_release);
  }
  homes_.wait_until([&] { return copy.state.load(std::memory_order_acquire) == current; });
}

void Space::start_writing(Region region) {
  NodeCopy& copy = copies_[slot_of(region)];
  const bool is_empty = copy.head.pages == 0;
  copy.next = is_empty ? 0 : header_of(copy.head).next;
  copy.limit = is_empty ? 0 : offset_of(copy.head.first + header_of(copy.head).pages);
  copy.region.store(region, std::memory_order_relaxed);
  copy.writer.store(thread_key(), std::memory_order_relaxed);
}

Extent Space::used_part(const NodeCopy& copy) {
  return {copy.head.first, static_cast<std::uint32_t>(divide_up(copy.next, Geometry::page_bytes) - copy.head.first)};
}

void Space::end_writing(Region region, Hold hold) {
  NodeCopy& copy = copies_[slot_of(region)];
  copy.writer.store(0, std::memory_order_relaxed);
  if (copy.head.pages > 0) {
    header_of(copy.head).next = copy.next;
    copy.head = used_part(copy);
    for (Extent extent = copy.head; extent.pages > 0; extent = header_of(extent).earlier) {
      if (is_elsewhere(extent)) homes_.put(extent, offset_of(extent.pages));
    }
    homes_.synchronize();
    if (const std::uint64_t change = copy.head.word() - add(region, head, 0); change != 0) add(region, head, change);
  }
  copy.state.store(state_with(hold.version + 1), std::memory_order_release);
}

void Space::end_hold(Region region, Hold hold) {
  if (hold.access == Access::write) end_writing(region, hold);
  unlock(region, hold.access);
}

bool Space::grow(NodeCopy& copy, std::size_t bytes) {
  if (bytes > geometry_.partition_bytes()) return false;
  const auto pages_for = [](std::size_t length) {
    return static_cast<std::uint32_t>(divide_up(length, Geometry::page_bytes));
  };
  Header* latest = copy.head.pages > 0 ? &header_of(copy.head) : nullptr;
  const std::uint32_t region_pages = latest != nullptr ? latest->region_pages : 0;
  const std::size_t ahead =
      offset_of(std::max(region_pages / growth_divisor, std::min(region_pages, least_step_pages)));
  // Later blocks are often as long as this one.
  const std::uint32_t step = pages_for(sizeof(Header) + round_down(ahead, round_up(bytes, alignment)));
  if (latest != nullptr) {
    const std::uint32_t lacking = pages_for(bytes - (copy.limit - copy.next));
    const std::uint32_t added = partition_.extend({copy.head.first, latest->pages}, lacking, std::max(lacking, step));
    latest->pages += added;
    latest->region_pages += added;
    copy.limit += offset_of(added);
    if (added > 0) return true;
  }
  const std::uint32_t least = pages_for(sizeof(Header) + bytes);
  const std::optional<Extent> extent = partition_.take(least, std::max(least, step));
  if (!extent) return false;
  header_of(*extent) = {latest != nullptr ? used_part(copy) : Extent{}, extent->pages, region_pages + extent->pages};
  copy.head = *extent;
  copy.next = offset_of(extent->first) + sizeof(Header);
  copy.limit = offset_of(extent->end());
  return true;
}

Result Space::create(Region& region) {
  const std::optional<std::uint32_t> slot = partition_.take_slot();
  if (!slot) return Result::no_memory;
  region = (add(*slot, entry, one_generation + 1) + one_generation) / one_generation * one_generation + *slot;
  // All earlier tickets of an unused slot have been given back.
  const Hold hold{Access::write, add(region, requests, ticket_of(Access::write)) % one_reader};
  copies_[*slot].head = {};
  keep(region, hold);
  return Result::ok;
}

Result Space::acquire(Region region, Access access) {
  if (hold_of(region)) return Result::not_held;
  const std::optional<Hold> hold = lock(region, access);
  if (!hold) return Result::bad_argument;
  update_copy(region, *hold);
  keep(region, *hold);
  return Result::ok;
}

Result Space::release(Region region) {
  const std::optional<Hold> hold = hold_of(region);
  if (!hold) return refuse(region);
  forget(region);
  end_hold(region, *hold);
  return Result::ok;
}

Result Space::destroy(Region region) {
  const std::optional<Hold> held = hold_of(region);
  if (held && held->access == Access::read) return Result::not_held;
  if (!held && !lock(region, Access::write)) return Result::bad_argument;
  forget(region);
  NodeCopy& copy = copies_[slot_of(region)];
  copy.writer.store(0, std::memory_order_relaxed);
  homes_.synchronize();
  const std::uint64_t released_head = add(region, head, 0);
  add(region, head, -released_head);
  for (Extent extent = held ? copy.head : Extent::from_word(released_head); extent.pages > 0;) {
    if (!held && is_elsewhere(extent)) homes_.get(extent, sizeof(Header));
    const Header header = header_of(extent);
    partition_.give_back({extent.first, header.pages});
    extent = header.earlier;
  }
  add(region, entry, one_generation);
  unlock(region, Access::write);
  partition_.give_back_slot(slot_of(region));
  return Result::ok;
}

void Space::release_all() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, hold] : std::exchange(holds_, {})) end_hold(key.first, hold);
}

}  // namespace tutti::regions
