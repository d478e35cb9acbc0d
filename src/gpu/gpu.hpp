#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "gpu/counts.hpp"
#include "gpu/places.hpp"
#include "gpu/pool.hpp"
#include "gpu/scratch_block.hpp"
#include "gpu/sharing.hpp"

namespace tutti::gpu {

/// The source or target of a copy, with the owner that keeps its memory alive while the copy runs.
struct End {
  Place place;
  std::shared_ptr<const void> owner;

  static End in(const Block& block, std::size_t offset = 0) { return {{address_of(block.get()) + offset}, block}; }
};

/// Whether a buffer that other ranks could open is copied into the scratch block instead.
enum class Packing : std::uint8_t { if_faster, always, never };

/// One of the program's CUDA contexts. Copies are deferred until something needs them, so that small copies share a
/// kernel launch, and copies that are deferred together run in any order. Thread-safe. Throws Error if the driver
/// fails.
class Gpu {
 public:
  struct Options {
    void (*poll_mpi)() = nullptr;  ///< called now and then in a long wait
    Packing packing = Packing::if_faster;
  };

  Gpu(Driver& driver, Queue& queue, std::uint64_t context_id, Counts& all_counts, Options options);

  BusId bus_id() const { return queue_.bus_id(); }
  bool is_time_sliced() const { return queue_.is_time_sliced(); }
  /// Without kernels the GPU copies only contiguous buffers.
  bool has_kernels() const { return failure_of_kernels() == nullptr; }
  Failure failure_of_kernels() const { return queue_.failure_of_kernels(); }

  /// As the Queue's.
  void follow_programs_copies(Address address);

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

  /// Waits for all work so far.
  void finish();

  /// Whether there is work that nobody has waited for.
  bool is_busy() const { return is_busy_.load(std::memory_order_acquire); }

  /// Whether it is faster for each of `peers` to open a buffer than for this GPU to copy it into the scratch block.
  bool pays_to_open(std::size_t bytes, int peers);

  /// For the program's memory between the two addresses, if it can be shared. `base` gets the start of its allocation.
  std::optional<Offer> offer(Address begin, Address end, Address& base);
  /// The scratch block must have been prepared.
  Offer offer_scratch() const;

  Counts& counts;
  Pool pinned;
  Pool on_device;
  ScratchBlock scratch;
  Views views;

 private:
  struct KnownTable {
    std::weak_ptr<const void> parts;
    Block block;
    std::uint16_t grain_bytes;
  };

  struct Copy {
    Place to;
    Place from;
    Span span;
  };

  static void require(Failure failure);
  void copy_by_engine(const Copy& copy);
  void copy_by_kernel(const Copy& copy);
  void add(const Move& move);
  void launch_moves();
  double time_copy();
  const KnownTable& table_of(const Layout& layout);

  Driver& driver_;
  Queue& queue_;
  std::uint64_t context_id_;
  Options options_;
  std::atomic<double> seconds_to_copy_byte_ = 0;
  std::recursive_mutex mutex_;
  /// A short contiguous copy that has no other to share a launch with. A copy engine then starts sooner than a kernel.
  std::optional<Copy> lone_copy_;
  Moves waiting_;
  unsigned waiting_count_ = 0;
  std::atomic<bool> is_busy_ = false;
  std::vector<std::shared_ptr<const void>> in_use_;
  std::map<const void*, KnownTable> tables_;
};

}  // namespace tutti::gpu
