#include "memory/heap.hpp"

#include <sys/sysinfo.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "memory/heap/system.hpp"
#include "memory/limits.hpp"

namespace tutti {

using namespace heap_parts;

namespace {

/// The room that a block takes. Neighbours a whole number of pages apart would compete for the same cache sets, and
/// loads from one would seem to depend on stores to the other, so such sizes grow by an odd number of lines.
std::size_t padded(std::size_t bytes) {
  constexpr std::size_t period = 4 * kib;
  const std::size_t whole = round_up(std::max<std::size_t>(bytes, 1), line_bytes);
  const std::size_t shift = (whole < 64 * kib ? 5 : 17) * line_bytes;
  return whole < period ? whole : std::max(whole, round_down(whole, period) + shift);
}

}  // namespace

class Heap::Lock {
 public:
  /// The forking thread needs no lock on the frozen ledger, and in the child a vanished thread may hold it.
  explicit Lock(Heap& heap)
      : heap_(heap), needed_(heap.forking_thread_.load(std::memory_order_relaxed) != pthread_self()) {
    lock();
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { unlock(); }

  void lock() {
    if (needed_) pthread_mutex_lock(&heap_.mutex_);
  }
  void unlock() {
    if (needed_) pthread_mutex_unlock(&heap_.mutex_);
  }
  bool frozen() const { return heap_.forking_thread_.load(std::memory_order_relaxed) != pthread_t{}; }

 private:
  Heap& heap_;
  bool needed_;
};

std::size_t Heap::allowed_capacity_bytes(std::size_t wanted_bytes) {
  struct sysinfo machine {};
  sysinfo(&machine);
  // The kernel refuses an ordinary allocator more than the node's memory, so the heap offers no more either.
  return std::min({wanted_bytes != 0 ? wanted_bytes : SIZE_MAX, machine.totalram * machine.mem_unit,
                   soft_limit(RLIMIT_FSIZE), soft_limit(RLIMIT_AS) / address_space_share,
                   soft_limit(RLIMIT_DATA) / address_space_share});
}

Heap* Heap::create(std::size_t capacity_bytes, std::size_t kept_bytes) {
  const KeepErrno keep;
  HeapFile file;
  if (!file.create(capacity_bytes)) return nullptr;
  if (std::byte* memory = map_private(sizeof(Heap) + Ledger::table_bytes)) {
    Heap* heap = new (memory) Heap(file, kept_bytes);
    if (ForkHandlers::watch(*heap)) return heap;
    unmap(memory, sizeof(Heap) + Ledger::table_bytes);
  }
  file.destroy();
  return nullptr;
}

Heap::Heap(const HeapFile& file, std::size_t kept_bytes)
    : file_(file), kept_bytes_(kept_bytes), ledger_(file.base(), file.bytes(), this + 1) {}

Ledger::Grant Heap::take(std::size_t bytes, std::size_t alignment, bool may_use_reserve) {
  if (bytes > capacity_bytes() || alignment > capacity_bytes()) return {};
  // Padding cannot shift blocks that must start on a page.
  const bool on_page = alignment >= 4 * kib && bytes != 0;
  const std::size_t room = on_page ? round_up(bytes, line_bytes) : padded(bytes);
  const Lock lock(*this);
  if (lock.frozen()) return {};
  const Ledger::Grant grant = ledger_.take(room, std::max(alignment, line_bytes));
  if (grant.block == nullptr) return grant;
  const std::size_t end = grant.block->range.end;
  if ((may_use_reserve || end <= reserve_start_) && file_.open_up_to(end)) return grant;
  ledger_.give_back(grant.block);
  return {};
}

void* Heap::allocate(std::size_t bytes, std::size_t alignment) {
  const Span* block = take(bytes, alignment).block;
  return block != nullptr ? base() + block->range.begin : nullptr;
}

bool Heap::reserve_from(std::size_t offset) {
  const Lock lock(*this);
  if (file_.open_bytes() <= offset) reserve_start_ = std::min(reserve_start_, offset);
  return reserve_start_ <= offset;
}

void* Heap::allocate_from_all(std::size_t bytes) {
  const Span* block = take(bytes, line_bytes, true).block;
  return block != nullptr ? base() + block->range.begin : nullptr;
}

void* Heap::allocate_zeroed(std::size_t bytes) {
  const Ledger::Grant grant = take(bytes, line_bytes);
  if (grant.block == nullptr) return nullptr;
  const Range wanted{grant.block->range.begin, grant.block->range.begin + bytes};
  for (const Range& used : grant.used) {
    const Range part = used.within(wanted);
    if (!part.empty()) std::memset(base() + part.begin, 0, part.bytes());
  }
  return base() + wanted.begin;
}

bool Heap::resize(void* block, std::size_t bytes) {
  if (bytes > capacity_bytes()) return false;
  Lock lock(*this);
  Span* span = ledger_.find(offset_of(block));
  if (span == nullptr) return false;
  const std::size_t room = padded(bytes);
  if (bytes > span->range.bytes()) {
    const std::size_t end = span->range.begin + room;
    if (lock.frozen() || end > reserve_start_ || !ledger_.can_grow(*span, room) || !file_.open_up_to(end)) return false;
    ledger_.grow(*span, room);
  } else if (room < span->range.bytes() && !lock.frozen()) {
    if (Span* tail = ledger_.cut(*span, room)) retire(tail);
    trim(lock);
  }
  return true;
}

void Heap::release(void* block) {
  Lock lock(*this);
  Span* span = ledger_.find(offset_of(block));
  if (span == nullptr) return;
  if (lock.frozen()) return defer(span);
  retire(span);
  trim(lock);
}

std::size_t Heap::usable_bytes(const void* block) {
  const Lock lock(*this);
  const Span* span = ledger_.find(offset_of(block));
  return span != nullptr ? span->range.bytes() : 0;
}

void Heap::retire(Span* block) {
  // glibc may unmap a block of 128 KiB or more, so programs get away with freeing one that still has a guard page. The
  // `mprotect` call is made only for blocks that are likely to have one, or so large that the call costs little.
  const bool on_page = block->range.begin % (4 * kib) == 0;
  if (block->range.bytes() >= (on_page ? 128 * kib : 4 * mib)) file_.unprotect(block->range);
  ledger_.give_back(block);
}

void Heap::defer(Span* block) {
  if (std::exchange(block->is_deferred, true)) return;
  block->older = deferred_.load();
  while (!deferred_.compare_exchange_weak(block->older, block)) {
  }
}

/// Returns the pages beyond the cache to the system, those freed longest ago first.
void Heap::trim(Lock& lock) {
  const std::size_t most = kept_bytes_ + ledger_.allocated_bytes() / 8;
  if (ledger_.cached_bytes() <= most) return;
  // Going somewhat below the bound spares the next releases a system call each.
  const std::size_t goal = most - kept_bytes_ / 8;
  while (ledger_.cached_bytes() > goal) {
    Span* pages = ledger_.take_cached(ledger_.cached_bytes() - goal);
    if (pages == nullptr) return;
    // Discarding pages is slow, and an MPI's hook on it may allocate.
    lock.unlock();
    const bool discarded = file_.discard(pages->range);
    lock.lock();
    if (lock.frozen()) return defer(pages);
    ledger_.give_back(pages, discarded);
    if (!discarded) return;
  }
}

void Heap::before_fork() {
  {
    const Lock lock(*this);
    forking_thread_ = pthread_self();
  }
  snapshot_.take(file_, ledger_);
}

void Heap::after_fork_in_parent() {
  snapshot_.drop();
  pthread_mutex_lock(&mutex_);
  forking_thread_ = pthread_t{};
  for (Span* block = deferred_.exchange(nullptr); block != nullptr;) retire(std::exchange(block, block->older));
  pthread_mutex_unlock(&mutex_);
  Lock lock(*this);
  trim(lock);
}

void Heap::after_fork_in_child() {
  snapshot_.install(file_);
  mutex_ = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  forking_thread_ = pthread_t{};
  for (Span* block = deferred_.exchange(nullptr); block != nullptr;) retire(std::exchange(block, block->older));
}

}  // namespace tutti
