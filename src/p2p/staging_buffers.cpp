#include "p2p/staging_buffers.hpp"

#include <bit>

namespace tutti {
namespace {

constexpr std::size_t shuttle_bytes = 256 * kib;
constexpr int shuttles_per_peer = 2;
constexpr int most_shuttles = 32;

}  // namespace

Stages::Stages(District& district, bool lines_migrate)
    : district_(district), shuttles_left_(lines_migrate ? most_shuttles : 0), routes_(district.size()) {
  free_.reserve(Depot::slot_count);
  retired_.reserve(Depot::slot_count);
}

void Stages::collect() {
  std::erase_if(retired_, [&](std::size_t slot) {
    const bool is_free = district_.own_depot()->slots[slot].serial.get() == 0;
    if (is_free) free_.push_back(slot);
    return is_free;
  });
}

std::optional<std::size_t> Stages::take(int receiver, std::size_t bytes) {
  Depot& depot = *district_.own_depot();
  // Each look at a slot is a cache miss, and only a slot's own stage is better for being used again at once.
  constexpr std::size_t slots_per_look = 8;
  const bool has_shuttle = bytes <= shuttle_bytes && !routes_[receiver].held.empty();
  if (!has_shuttle ||
      (free_.empty() && (retired_.size() >= slots_per_look || depot.slots_used.get() == Depot::slot_count)))
    collect();
  if (free_.empty()) {
    if (depot.slots_used.get() == Depot::slot_count) return std::nullopt;
    free_.push_back(depot.slots_used.get());
    depot.slots_used.set(free_.back() + 1);
  }
  const std::size_t slot = free_.back();
  std::optional<Stage> stage = bytes <= shuttle_bytes ? take_shuttle(receiver) : std::nullopt;
  if (!stage && !provide(blocks_[slot], bytes)) return std::nullopt;
  depot.slots[slot].stage = stage ? *stage : Stage{district_.commons.offset_of(blocks_[slot].data), district_.rank()};
  free_.pop_back();
  return slot;
}

std::optional<Stage> Stages::take_shuttle(int receiver) {
  Route& route = routes_[receiver];
  if (!route.held.empty()) {
    const Stage stage = route.held.back();
    route.held.pop_back();
    return stage;
  }
  if (shuttles_left_ == 0 || route.made == shuttles_per_peer) return std::nullopt;
  const std::byte* memory = district_.commons.allocate(shuttle_bytes);
  if (memory == nullptr) return std::nullopt;
  --shuttles_left_;
  ++route.made;
  return Stage{district_.commons.offset_of(memory), district_.rank(), true};
}

bool Stages::provide(Block& block, std::size_t bytes) {
  if (block.bytes >= bytes) return true;
  bytes = std::bit_ceil(bytes);
  release(block);
  for (auto slot = free_.begin(); slot != free_.end() && total_bytes_ + bytes > most_bytes; ++slot)
    release(blocks_[*slot]);
  if (total_bytes_ + bytes > most_bytes) return false;
  block.data = district_.commons.allocate(bytes);
  if (block.data == nullptr) return false;
  block.bytes = bytes;
  total_bytes_ += bytes;
  return true;
}

void Stages::release(Block& block) {
  if (block.data != nullptr) district_.commons.release(block.data);
  total_bytes_ -= block.bytes;
  block = {};
}

}  // namespace tutti
