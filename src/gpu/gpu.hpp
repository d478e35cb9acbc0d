#pragma once

#include <atomic>
#include <vector>

#include "gpu/counts.hpp"
#include "gpu/places.hpp"
#include "gpu/pool.hpp"
#include "gpu/sharing.hpp"

namespace tutti::gpu {

/// The source or target of a copy, with the owner that keeps its memory alive while the copy runs.
struct End {
  Place place;
  std::shared_ptr<const void> owner;

  static End in(const Block& block, std::size_t offset = 0) { return {{address_of(block.get()) + offset}, block}; }
};

/// One of the program's CUDA contexts. Copies are deferred until something needs them, so that small copies share a
/// kernel launch, and copies that are deferred together run in any order. Thread-safe. Throws Error if the driver
/// fails.
class Gpu {
 public:
  Gpu(Driver& driver, Queue& queue, Counts& all_counts, void (*poll_mpi)());

  BusId bus_id() const { return queue_.bus_id(); }
  /// Without kernels the GPU copies only contiguous buffers.
  bool has_kernels() const { return queue_.has_kernels(); }

  /// The End for a buffer that this GPU can access. It does not point to the layout, whose table is cached.
  End end_of(const Buffer& buffer);

  /// Copies to or from a peer's GPU are `far`. They use kernels, so that the copies to several peers run at once.
  enum class Distance : bool { near, far };
  void copy(const End& to, const End& from, Span span, Distance distance = Distance::near);

  /// Queues a reduction after the copies so far. The caller keeps the memory until `finish`.
  void reduce(Reduce reduce);

  /// Starts the copies so far.
  void launch();

  /// Starts the copies so far, and returns an event for their end, which must be awaited once.
  void* mark();
  void await(void* event);

  /// Waits for all work so far, also for the program's on the legacy default stream.
  void finish();

  /// Whether there is work that nobody has waited for.
  bool is_busy() const { return is_busy_.load(std::memory_order_acquire); }

  /// The IPC handle for the memory between the two addresses, if it can be shared. `base` gets the start of its
  /// allocation.
  std::optional<Offer> offer(Address begin, Address end, Address& base);

  Counts& counts;
  Pool pinned;
  Pool scratch;
  Views views;

 private:
  struct KnownTable {
    std::weak_ptr<const void> parts;
    Block block;
    std::uint16_t grain_bytes;
  };

  static void require(Failure failure);
  void add(const Move& move);
  void launch_moves();
  const KnownTable& table_of(const Layout& layout);

  Driver& driver_;
  Queue& queue_;
  void (*poll_mpi_)();
  Offers offers_;
  std::recursive_mutex mutex_;
  Moves waiting_;
  unsigned waiting_count_ = 0;
  std::atomic<bool> is_busy_ = false;
  std::vector<std::shared_ptr<const void>> in_use_;
  std::map<const void*, KnownTable> tables_;
};

}  // namespace tutti::gpu
