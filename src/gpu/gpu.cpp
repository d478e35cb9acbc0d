#include "gpu/gpu.hpp"

#include <cstring>
#include <numeric>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "base/waiter.hpp"

namespace tutti::gpu {
namespace {

/// From this size on, a copy engine's speed is worth a driver call for the one copy.
constexpr std::size_t least_engine_bytes = 32 * kib;

/// Enough thread blocks to fill any GPU several times over. Each block loops if there is more work.
constexpr std::uint64_t most_blocks = 16384;

}  // namespace

Gpu::Gpu(Driver& driver, Queue& queue, Counts& all_counts, void (*poll_mpi)())
    : counts(all_counts),
      pinned(queue, Space::pinned, 1024 * mib),
      scratch(queue, Space::device, 256 * mib),
      views(queue, all_counts),
      driver_(driver),
      queue_(queue),
      poll_mpi_(poll_mpi),
      offers_(driver, queue) {}

void Gpu::require(Failure failure) {
  if (failure != nullptr) throw Error(std::string("CUDA failed: ") + failure);
}

const Gpu::KnownTable& Gpu::table_of(const Layout& layout) {
  const std::shared_ptr<const void> parts = layout.identity();
  if (const auto known = tables_.find(parts.get()); known != tables_.end() && !known->second.parts.expired())
    return known->second;
  std::erase_if(tables_, [](const auto& entry) { return entry.second.parts.expired(); });

  const Table table(layout);
  const std::size_t bytes = table.parts.size() * sizeof(Part);
  const Block staged = pinned.take(bytes);
  const Block block = scratch.take(bytes);
  std::memcpy(staged.get(), table.parts.data(), bytes);
  is_busy_ = true;
  in_use_.insert(in_use_.end(), {staged, block});
  require(queue_.copy(address_of(block.get()), address_of(staged.get()), bytes));
  return tables_[parts.get()] = {parts, block, table.grain_bytes};
}

End Gpu::end_of(const Buffer& buffer) {
  if (const std::optional<Place> place = regular_place(buffer)) return {*place};
  const std::scoped_lock lock(mutex_);
  const KnownTable& table = table_of(*buffer.layout);
  return {irregular_place(buffer, address_of(table.block.get()), table.grain_bytes), table.block};
}

void Gpu::copy(const End& to, const End& from, Span span, Distance distance) {
  if (span.bytes == 0) return;
  const std::scoped_lock lock(mutex_);
  is_busy_ = true;
  for (const End* end : {&to, &from}) {
    if (end->owner) in_use_.push_back(end->owner);
  }
  const bool suits_engine = (distance == Distance::near && span.bytes >= least_engine_bytes) || !has_kernels();
  if (to.place.is_run() && from.place.is_run() && suits_engine)
    return require(queue_.copy(to.place.address + span.position, from.place.address + span.position, span.bytes));

  const std::uint32_t unit_bytes =
      grain_of(to.place.address | to.place.grain_bytes | from.place.address | from.place.grain_bytes | span.position);
  const std::size_t tail_bytes = span.bytes % unit_bytes;
  add({to.place, from.place, span.position, span.bytes / unit_bytes, unit_bytes});
  add({to.place, from.place, span.end() - tail_bytes, tail_bytes, 1});
}

void Gpu::add(const Move& move) {
  if (move.units == 0) return;
  waiting_.list[waiting_count_++] = move;
  if (waiting_count_ == Moves::most) launch_moves();
}

void Gpu::launch_moves() {
  const unsigned count = std::exchange(waiting_count_, 0);
  if (count == 0) return;
  std::uint64_t turns = 0;
  for (const Move& move : std::span(waiting_.list, count)) turns = std::max(turns, move.turns());
  counts.moves += count;
  ++counts.launches;
  require(queue_.run(waiting_, count, std::min(turns, most_blocks / count)));
}

void Gpu::reduce(Reduce reduce) {
  if (reduce.elements == 0) return;
  const auto joined = [](const Address* addresses, int count) {
    return std::reduce(addresses, addresses + count, Address{0}, std::bit_or{});
  };
  reduce.is_aligned = grain_of(reduce.carry_in | reduce.carry_out | joined(reduce.sources, reduce.source_count) |
                               joined(reduce.targets, reduce.target_count)) == Place::widest_bytes;
  const std::uint64_t packs = divide_up(reduce.elements * element_bytes(reduce.element), Place::widest_bytes);
  const std::scoped_lock lock(mutex_);
  launch_moves();
  is_busy_ = true;
  require(queue_.run(reduce, std::min(divide_up(packs, Worker::per_block), most_blocks)));
}

void Gpu::launch() {
  const std::scoped_lock lock(mutex_);
  launch_moves();
}

void* Gpu::mark() {
  const std::scoped_lock lock(mutex_);
  launch_moves();
  void* event = nullptr;
  require(queue_.mark(event));
  return event;
}

void Gpu::await(void* event) {
  Waiter({.poll_mpi = poll_mpi_}).until([&] {
    bool has_passed = false;
    require(queue_.test(event, has_passed));
    return has_passed;
  });
}

void Gpu::finish() {
  const std::scoped_lock lock(mutex_);
  void* const event = mark();
  const auto kept = std::exchange(in_use_, {});
  // After a failure the context is lost, and nothing runs any more.
  struct Ending {
    Gpu& gpu;
    ~Ending() { gpu.is_busy_ = false; }
  } const ending{*this};
  await(event);
}

std::optional<Offer> Gpu::offer(Address begin, Address end, Address& base) {
  Allocation allocation;
  if (!driver_.locate(begin, allocation) || end > allocation.base + allocation.bytes) return std::nullopt;
  base = allocation.base;
  std::optional<Offer> offer = offers_.offer(allocation);
  if (offer) offer->is_fleeting = scratch.is_fleeting(base);
  return offer;
}

}  // namespace tutti::gpu
