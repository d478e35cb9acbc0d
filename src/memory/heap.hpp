#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/arithmetic.hpp"
#include "memory/heap/fork_handlers.hpp"
#include "memory/heap/heap_file.hpp"
#include "memory/heap/ledger.hpp"
#include "memory/heap/snapshot.hpp"

namespace tutti {

/// A thread-safe allocator of large blocks in one sparse memfd, which other processes can map. It takes the lowest
/// address that fits, and keeps its records outside the file, so it never touches a block unasked.
///
/// It can implement `malloc`, since it needs neither `malloc` nor the C++ runtime. All its state is in the object,
/// which any library with a copy of this code may use. A forked child gets a private copy.
class Heap {
 public:
  /// By default, freed pages are kept for reuse up to this many bytes, plus an eighth of what is allocated.
  static constexpr std::size_t cache_bytes = 64 * mib;

  /// Shorter blocks would be staged anyway, so the allocators in front of a heap leave them to the ordinary allocator.
  static constexpr std::size_t least_block_bytes = 4 * kib;

  /// Null if the system or a limit of this process refuses. A heap lives until the process ends.
  static Heap* create(std::size_t capacity_bytes, std::size_t kept_bytes = cache_bytes);

  /// The capacity nearest to `wanted_bytes` that the node's memory and this process's limits allow. 0 asks for the
  /// most.
  static std::size_t allowed_capacity_bytes(std::size_t wanted_bytes = 0);

  /// The address of the file's first byte. Only allocated blocks may be touched.
  std::byte* base() const { return file_.base(); }
  std::size_t capacity_bytes() const { return file_.bytes(); }
  bool contains(const void* address) const { return offset_of(address) < capacity_bytes(); }

  /// The file's descriptor. Negative in a forked child, and once the program has closed or replaced it. Makes a system
  /// call.
  int descriptor() const { return file_.descriptor(); }

  /// A block that shares no cache line with another. `alignment` is a power of two. Null when there is no room, and
  /// while another thread is inside `fork`.
  void* allocate(std::size_t bytes, std::size_t alignment = line_bytes);

  /// Reserves the heap from this offset on for `allocate_from_all`. False if some of that range has been in use.
  bool reserve_from(std::size_t offset);
  void* allocate_from_all(std::size_t bytes);

  /// `allocate`, filled with zeros. Pages that are known to hold zeros stay untouched.
  void* allocate_zeroed(std::size_t bytes);

  /// Grows or shrinks a block where it is. False if it would have to move.
  bool resize(void* block, std::size_t bytes);

  /// Ignores an address that is not that of a live block.
  void release(void* block);

  /// At least the size asked for, or 0 if this is not the address of a live block.
  std::size_t usable_bytes(const void* block);

 private:
  using HeapFile = heap_parts::HeapFile;
  using Ledger = heap_parts::Ledger;
  using Span = heap_parts::Span;
  class Lock;
  friend class heap_parts::ForkHandlers;

  Heap(const HeapFile& file, std::size_t kept_bytes);

  std::size_t offset_of(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(base());
  }
  Ledger::Grant take(std::size_t bytes, std::size_t alignment, bool may_use_reserve = false);
  void retire(Span* block);
  void defer(Span* block);
  void trim(Lock& lock);

  void before_fork();
  void after_fork_in_parent();
  void after_fork_in_child();

  HeapFile file_;
  std::size_t kept_bytes_;
  std::size_t reserve_start_ = SIZE_MAX;
  heap_parts::Snapshot snapshot_;
  Heap* older_ = nullptr;  ///< in the list of ForkHandlers

  alignas(line_bytes) pthread_mutex_t mutex_ = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  /// While a thread forks, the ledger is frozen and released blocks wait in `deferred_`. Holding the mutex instead
  /// could deadlock, since `fork` goes on to take locks whose holders may allocate.
  std::atomic<pthread_t> forking_thread_{};
  std::atomic<Span*> deferred_ = nullptr;
  Ledger ledger_;
};

}  // namespace tutti
