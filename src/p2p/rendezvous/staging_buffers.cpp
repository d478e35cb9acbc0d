#include "p2p/rendezvous/staging_buffers.hpp"

#include <bit>

namespace tutti {
namespace {

constexpr std::size_t ping_pong_bytes = 256 * kib;
constexpr int ping_pongs_per_peer = 2;
constexpr int most_ping_pongs = 32;

}  // namespace

StagingBuffers::StagingBuffers(NodeView& node_view, bool lines_migrate)
    : node_view_(node_view), ping_pongs_left_(lines_migrate ? most_ping_pongs : 0), routes_(node_view.size()) {
  free_.reserve(DescriptorTable::slot_count);
  retired_.reserve(DescriptorTable::slot_count);
}

void StagingBuffers::collect() {
  std::erase_if(retired_, [&](std::size_t slot) {
    const bool is_free = node_view_.own_descriptor_table()->slots[slot].serial.get() == 0;
    if (is_free) free_.push_back(slot);
    return is_free;
  });
}

std::optional<std::size_t> StagingBuffers::take(int receiver, std::size_t bytes) {
  DescriptorTable& descriptor_table = *node_view_.own_descriptor_table();
  // Checking a retired slot is a cache miss. Prompt reuse pays only for a slot's own staging buffer, so with a
  // ping-pong buffer the checks are batched.
  constexpr std::size_t slots_per_look = 8;
  const bool has_ping_pong = bytes <= ping_pong_bytes && !routes_[receiver].held.empty();
  if (!has_ping_pong || (free_.empty() && (retired_.size() >= slots_per_look ||
                                           descriptor_table.slots_used.get() == DescriptorTable::slot_count)))
    collect();
  if (free_.empty()) {
    if (descriptor_table.slots_used.get() == DescriptorTable::slot_count) return std::nullopt;
    free_.push_back(descriptor_table.slots_used.get());
    descriptor_table.slots_used.set(free_.back() + 1);
  }
  const std::size_t slot = free_.back();
  std::optional<StagingBuffer> stage = bytes <= ping_pong_bytes ? take_ping_pong(receiver) : std::nullopt;
  if (!stage && !provide(blocks_[slot], bytes)) return std::nullopt;
  descriptor_table.slots[slot].stage =
      stage ? *stage : StagingBuffer{node_view_.shared_heaps.offset_of(blocks_[slot].data), node_view_.rank()};
  free_.pop_back();
  return slot;
}

std::optional<StagingBuffer> StagingBuffers::take_ping_pong(int receiver) {
  Route& route = routes_[receiver];
  if (!route.held.empty()) {
    const StagingBuffer stage = route.held.back();
    route.held.pop_back();
    return stage;
  }
  if (ping_pongs_left_ == 0 || route.made == ping_pongs_per_peer) return std::nullopt;
  const std::byte* memory = node_view_.shared_heaps.allocate_staging(ping_pong_bytes);
  if (memory == nullptr) return std::nullopt;
  --ping_pongs_left_;
  ++route.made;
  return StagingBuffer{node_view_.shared_heaps.offset_of(memory), node_view_.rank(), true};
}

bool StagingBuffers::provide(Block& block, std::size_t bytes) {
  if (block.bytes >= bytes) return true;
  bytes = std::bit_ceil(bytes);
  release(block);
  for (auto slot = free_.begin(); slot != free_.end() && total_bytes_ + bytes > most_bytes; ++slot)
    release(blocks_[*slot]);
  if (total_bytes_ + bytes > most_bytes) return false;
  block.data = node_view_.shared_heaps.allocate_staging(bytes);
  if (block.data == nullptr) return false;
  block.bytes = bytes;
  total_bytes_ += bytes;
  return true;
}

void StagingBuffers::release(Block& block) {
  if (block.data != nullptr) node_view_.shared_heaps.release_staging(block.data);
  total_bytes_ -= block.bytes;
  block = {};
}

}  // namespace tutti
