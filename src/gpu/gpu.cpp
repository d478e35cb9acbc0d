#include "gpu/gpu.hpp"

#include <chrono>
#include <cstring>
#include <numeric>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "base/random_key.hpp"
#include "base/scope_exit.hpp"
#include "base/waiter.hpp"

namespace tutti::gpu {
namespace {

/// From this size on, a copy engine's speed is worth a driver call for each of several copies.
constexpr std::size_t least_engine_bytes = 32 * kib;

/// Enough thread blocks to fill any GPU several times over. Each block loops if there is more work.
constexpr std::uint64_t most_blocks = 16384;

}  // namespace

Gpu::Gpu(Driver& driver, Queue& queue, std::uint64_t context_id, Counts& all_counts, Options options)
    : counts(all_counts),
      pinned(queue, Space::pinned, 1024 * mib),
      on_device(queue, Space::device, 256 * mib),
      scratch(queue),
      views(driver, queue, *this),
      driver_(driver),
      queue_(queue),
      context_id_(context_id),
      options_(options) {}

void Gpu::follow_programs_copies(Address address) {
  // Another thread that finds the allocation's copies synchronous must queue its work behind this.
  const std::scoped_lock lock(mutex_);
  require(queue_.follow_programs_copies(address));
}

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
  const Block block = on_device.take(bytes);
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
  const Copy copy{to.place, from.place, span};
  if (to.place.is_run() && from.place.is_run() && (distance == Distance::near || !has_kernels())) {
    if (span.bytes >= least_engine_bytes || !has_kernels()) return copy_by_engine(copy);
    if (waiting_count_ == 0 && !lone_copy_) return void(lone_copy_ = copy);
  }
  if (const std::optional<Copy> earlier = std::exchange(lone_copy_, {})) copy_by_kernel(*earlier);
  copy_by_kernel(copy);
}

void Gpu::copy_by_engine(const Copy& copy) {
  const auto& [to, from, span] = copy;
  require(queue_.copy(to.address + span.position, from.address + span.position, span.bytes));
}

void Gpu::copy_by_kernel(const Copy& copy) {
  const auto& [to, from, span] = copy;
  const std::uint32_t unit_bytes =
      grain_of(to.address | to.grain_bytes | from.address | from.grain_bytes | span.position);
  const std::size_t tail_bytes = span.bytes % unit_bytes;
  add({to, from, span.position, span.bytes / unit_bytes, unit_bytes});
  add({to, from, span.end() - tail_bytes, tail_bytes, 1});
}

void Gpu::add(const Move& move) {
  if (move.units == 0) return;
  waiting_.list[waiting_count_++] = move;
  if (waiting_count_ == Moves::most) launch_moves();
}

void Gpu::launch_moves() {
  if (const std::optional<Copy> copy = std::exchange(lone_copy_, {})) copy_by_engine(*copy);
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
  Waiter({.poll_mpi = options_.poll_mpi}).until([&] {
    bool has_passed = false;
    require(queue_.test(event, has_passed));
    return has_passed;
  });
}

void Gpu::finish() {
  const std::scoped_lock lock(mutex_);
  // After a failure the context is lost, and nothing runs any more. Peers' allocations close before any thread can see
  // that the work has ended.
  const ScopeExit ending([this] { is_busy_ = false; });
  const auto kept = std::exchange(in_use_, {});
  await(mark());
}

/// The seconds of a byte, or 0 if there is no room to find out.
double Gpu::time_copy() {
  constexpr std::size_t bytes = 8 * mib;
  const Block block = scratch.take(ScratchBlock::Use::messages, 2 * bytes);
  if (!block) return 0;
  finish();
  const auto start = std::chrono::steady_clock::now();
  constexpr int copies = 4;
  for (int round = 0; round < copies; ++round) copy(End::in(block, bytes), End::in(block), {0, bytes});
  finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / (copies * bytes);
}

bool Gpu::pays_to_open(std::size_t bytes, int peers) {
  if (options_.packing != Packing::if_faster) return options_.packing == Packing::never;
  // No GPU takes as long for this much as for opening an allocation.
  if (bytes <= mib) return false;
  if (seconds_to_copy_byte_ == 0) seconds_to_copy_byte_ = time_copy();
  return peers * views.seconds_to_open() < static_cast<double>(bytes) * seconds_to_copy_byte_;
}

std::optional<Offer> Gpu::offer(Address begin, Address end, Address& base) {
  Allocation allocation;
  require(driver_.locate(begin, allocation));
  if (!allocation.is_shareable || end > allocation.base + allocation.bytes || !scratch.prepare()) return std::nullopt;
  base = allocation.base;
  Offer offer = offer_scratch();
  offer.is_programs = true;
  return queue_.share(base, offer.allocation) ? std::optional(offer) : std::nullopt;
}

Offer Gpu::offer_scratch() const {
  static const std::uint64_t process = random_key();
  return {.scratch = scratch.handle(), .process = process, .context_id = context_id_, .bus_id = bus_id()};
}

}  // namespace tutti::gpu
