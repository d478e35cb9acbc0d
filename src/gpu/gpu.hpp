#pragma once

#include <atomic>
#include <vector>

#include "gpu/counts.hpp"
#include "gpu/places.hpp"
#include "gpu/pool.hpp"
#include "gpu/sharing.hpp"

namespace tutti::gpu {

/// One end of a copy, with what must stay for as long as that runs.
struct End {
  Place place;
  std::shared_ptr<const void> owner;

  static End in(const Block& block, std::size_t offset = 0) { return {{address_of(block.get()) + offset}, block}; }
};

/// One of the program's contexts. Copies wait until something needs them, so that small ones share a launch, and those
/// that wait together run in no order. It is thread-safe, and throws Error if the driver fails.
class Gpu {
 public:
  Gpu(Driver& driver, Queue& queue, Counts& all_counts, void (*poll_mpi)());

  BusId bus_id() const { return queue_.bus_id(); }
  /// Without them it copies only single runs.
  bool has_kernels() const { return queue_.has_kernels(); }

  /// A buffer that this GPU reaches. It does not refer to the layout, whose table is made once.
  End end_of(const Buffer& buffer);

  /// A peer's GPU is reached only by kernels, so that the copies to several run at once.
  enum class Distance : bool { near, far };
  void copy(const End& to, const End& from, Span span, Distance distance = Distance::near);

  /// It runs after the copies so far. The caller keeps the memory until `finish`.
  void reduce(Reduce reduce);

  /// Starts the copies so far.
  void launch();

  /// The same, and returns an event for their end, which must be awaited once.
  void* mark();
  void await(void* event);

  /// Waits for all work so far, also for the program's on the legacy default stream.
  void finish();

  /// Whether there is work that nobody has waited for.
  bool is_busy() const { return is_busy_.load(std::memory_order_acquire); }

  /// Empty unless the memory between the two addresses can be shared. `base` is where its allocation starts.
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
