#include "memory/heap/ledger.hpp"

#include <new>
#include <utility>

#include "base/arithmetic.hpp"
#include "memory/heap/system.hpp"

namespace tutti::heap_parts {
namespace {

bool is_gap(const Span* span) { return span != nullptr && span->is_free; }

}  // namespace

Ledger::Ledger(const std::byte* base, std::size_t capacity_bytes, void* table)
    : page_bytes_(page_bytes()),
      base_(reinterpret_cast<std::uintptr_t>(base)),
      buckets_(static_cast<Span**>(table)),
      lowest_{.range = {0, capacity_bytes}} {
  add_gap(&lowest_);
}

Ledger::Grant Ledger::take(std::size_t bytes, std::size_t alignment) {
  const FreeSpans::Request request{.bytes = bytes, .alignment = alignment, .skew = base_ & (alignment - 1)};
  Span* gap = gaps_.lowest_fit(request);
  if (gap == nullptr || !reserve_records()) return {};
  // Nothing is known of the pages that a gap shares with its neighbours.
  const Range inner = gap->range.inner_pages(page_bytes_);
  const std::array<Range, 3> used = {{{gap->range.begin, inner.begin}, gap->cached, {inner.end, gap->range.end}}};
  const std::size_t start = request.start_in(*gap);
  return {carve(gap, {start, start + bytes}), used};
}

Span* Ledger::take_cached(std::size_t bytes) {
  Span* gap = gaps_.oldest_cached();
  if (gap == nullptr || !reserve_records()) return nullptr;
  // From the top, since a gap is reused from the bottom.
  const std::size_t taken = std::min(round_up(bytes, page_bytes_), gap->cached.bytes());
  return carve(gap, {gap->cached.end - taken, gap->cached.end});
}

void Ledger::give_back(Span* block, bool discarded) {
  Span** link = &bucket(block->range.begin);
  while (*link != block) link = &(*link)->next;
  *link = block->next;
  allocated_bytes_ -= block->range.bytes();

  block->cached = discarded ? Range{} : block->range.outer_pages(page_bytes_);
  if (is_gap(block->above)) {
    gaps_.erase(block->above);
    absorb_above(block);
  }
  if (is_gap(block->below)) {
    block = block->below;
    gaps_.erase(block);
    absorb_above(block);
  }
  add_gap(block);
}

bool Ledger::can_grow(const Span& block, std::size_t bytes) const {
  return is_gap(block.above) && block.range.begin + bytes <= block.above->range.end;
}

void Ledger::grow(Span& block, std::size_t bytes) {
  allocated_bytes_ += bytes - block.range.bytes();
  Span* gap = block.above;
  gaps_.erase(gap);
  block.range.end = gap->range.begin = block.range.begin + bytes;
  gap->range.empty() ? absorb_above(&block) : add_gap(gap);
}

Span* Ledger::cut(Span& block, std::size_t bytes) {
  if (!reserve_records()) return nullptr;
  Span* tail = split(&block, block.range.begin + bytes);
  enter(tail);
  return tail;
}

Span* Ledger::find(std::size_t offset) const {
  Span* block = bucket(offset);
  while (block != nullptr && block->range.begin != offset) block = block->next;
  return block;
}

/// Neighbouring blocks get neighbouring buckets, so a small heap touches little of the table.
Span*& Ledger::bucket(std::size_t offset) const { return buckets_[offset / (4 * kib) % bucket_count]; }

void Ledger::enter(Span* block) {
  block->is_free = block->is_deferred = false;
  block->next = std::exchange(bucket(block->range.begin), block);
}

void Ledger::add_gap(Span* gap) {
  gap->is_free = true;
  gap->cached = gap->cached.within(gap->range.inner_pages(page_bytes_));
  gaps_.insert(gap);
}

/// Turns a part of a gap into a block.
Span* Ledger::carve(Span* gap, Range range) {
  gaps_.erase(gap);
  Span* block = gap;
  if (range.begin > gap->range.begin) {
    block = split(gap, range.begin);
    add_gap(gap);
  }
  if (range.end < block->range.end) add_gap(split(block, range.end));
  enter(block);
  allocated_bytes_ += range.bytes();
  return block;
}

/// Returns the upper part.
Span* Ledger::split(Span* span, std::size_t offset) {
  Span* upper = std::exchange(spare_, spare_->next);
  upper->range = {offset, std::exchange(span->range.end, offset)};
  upper->cached = span->cached;
  upper->below = span;
  upper->above = std::exchange(span->above, upper);
  if (upper->above != nullptr) upper->above->below = upper;
  return upper;
}

void Ledger::absorb_above(Span* span) {
  Span* upper = span->above;
  span->range.end = upper->range.end;
  span->cached = span->cached.joined(upper->cached);
  span->above = upper->above;
  if (span->above != nullptr) span->above->below = span;
  recycle(upper);
}

/// Makes sure of the two records that one operation can need.
bool Ledger::reserve_records() {
  if (spare_ != nullptr && spare_->next != nullptr) return true;
  constexpr std::size_t batch_bytes = 64 * kib;
  const KeepErrno keep;
  std::byte* batch = map_private(batch_bytes);
  if (batch == nullptr) return false;
  for (std::size_t i = 0; i < batch_bytes / sizeof(Span); ++i) recycle(new (batch + i * sizeof(Span)) Span);
  return true;
}

void Ledger::recycle(Span* record) { record->next = std::exchange(spare_, record); }

}  // namespace tutti::heap_parts
