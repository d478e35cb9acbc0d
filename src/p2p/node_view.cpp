#include "p2p/node_view.hpp"

#include <unistd.h>

namespace tutti {
namespace {

/// Shorter runs share their lines and pages with so much else that packing them moves less.
constexpr std::size_t least_direct_run_bytes = 4 * line_bytes;

/// Copies a stretch of a message between a buffer of this rank's and a peer's.
template <bool pulls>
void copy_with_peer(const Buffer& own, GridCursor peers, Span span) {
  if (const std::optional<Grid> grid = own.grid()) {
    const GridCursor cursor(*grid, own.data, span.position);
    return pulls ? copy(cursor, peers, span.bytes) : copy(peers, cursor, span.bytes);
  }
  for (std::size_t position = span.position, some = 0; position < span.end(); position += some, peers.advance(some)) {
    some = std::min(peers.bytes(), span.end() - position);
    pulls ? own.write(position, peers.data(), some) : own.read(position, peers.data(), some);
  }
}

}  // namespace

District::District(const Commons& node_commons, int rank, Signposts signposts)
    : commons(node_commons),
      rank_(rank),
      signposts_(std::move(signposts)),
      depots_(signposts_.size()),
      last_asked_(rank) {
  Seal seal{};
  if (!commons.is_open() || getentropy(seal.data(), sizeof seal) != 0) return;
  std::byte* memory = commons.allocate_zeroed(sizeof(Depot) + alignof(Depot));
  if (memory == nullptr) return;
  const std::uint64_t offset = round_up(commons.offset_of(memory) + 1, alignof(Depot));
  Depot& depot = *(depots_[rank] = commons.object_at<Depot>(rank, offset));
  depot.seal = seal;
  depot.copies_by_kernel.set(commons.peers().has_cma);
  signposts_[rank]->set(offset);
}

Depot* District::find_depot(int owner) {
  const std::uint64_t offset = signposts_[owner]->get();
  if (offset != 0 && own_depot() != nullptr) depots_[owner] = commons.object_at<Depot>(owner, offset);
  return depots_[owner];
}

std::byte* District::stage_of(const Consignment& consignment, std::size_t place) const {
  const Stage& stage = consignment.stage;
  if (place >= Chunk::first_on_belt) {
    const std::uint64_t offset =
        depots_[stage.owner]->belt.get() + (place - Chunk::first_on_belt) * Chunk::belt_unit_bytes;
    return commons.at(stage.owner, offset, offset + consignment.chunk_bytes);
  }
  return commons.at(stage.owner, stage.offset + place * consignment.chunk_bytes,
                    stage.offset + round_up(consignment.bytes, consignment.chunk_bytes));
}

Reach District::expose(const Buffer& buffer, Site& site) const {
  const std::optional<Grid> grid = buffer.grid();
  if (!grid || grid->run_bytes < least_direct_run_bytes) return Reach::none;
  if (commons.holds(shifted(buffer.data, grid->begin()), grid->end() - grid->begin())) {
    site = {commons.offset_of(buffer.data), *grid};
    return Reach::heap;
  }
  site.address = reinterpret_cast<std::uintptr_t>(buffer.data);
  return buffer.is_run() ? Reach::kernel : Reach::none;
}

GridCursor District::cursor_in(int owner, const Site& site, std::size_t position) const {
  return {site.grid, commons.at(owner, site.address, site.address + site.grid.end()), position};
}

bool District::note_kernel_copy(bool worked) {
  if (!worked) own_depot()->copies_by_kernel.set(false);
  counts.by_kernel += worked;
  return worked;
}

bool District::pull(const Consignment& consignment, int sender, const Buffer& to, Span span) {
  const Site& source = consignment.source;
  if (span.bytes == 0) return true;
  if (consignment.source_reach == Reach::heap) {
    copy_with_peer<true>(to, cursor_in(sender, source, span.position), span);
    ++counts.direct;
    return true;
  }
  if (!to.is_run()) scratch_.resize(std::max(scratch_.size(), span.bytes));
  std::byte* landing = to.is_run() ? to.data + span.position : scratch_.data();
  const void* from = shifted(nullptr, source.address + span.position);
  if (!note_kernel_copy(commons.peers().memory[sender].read(landing, from, span.bytes))) return false;
  if (!to.is_run()) to.write(span.position, landing, span.bytes);
  return true;
}

bool District::push(const Consignment& consignment, Reach reach, const Buffer& from, Span span) {
  const int receiver = consignment.receiver.get();
  const Site& target = consignment.target;
  if (span.bytes == 0) return true;
  if (reach == Reach::heap) {
    copy_with_peer<false>(from, cursor_in(receiver, target, span.position), span);
    ++counts.direct;
  } else {
    void* to = shifted(nullptr, target.address + span.position);
    if (!note_kernel_copy(commons.peers().memory[receiver].write(to, shifted(from.data, span.position), span.bytes)))
      return false;
  }
  ++counts.for_others;
  return true;
}

bool District::help() {
  last_asked_ = (last_asked_ + 1) % size();
  const Depot* asker = last_asked_ != rank_ ? depot(last_asked_) : nullptr;
  const Depot::Plea plea = asker != nullptr ? asker->plea.get() : Depot::Plea{};
  if (!plea.is_open || plea.sender == rank_) return false;

  // The slot may serve another message by now. Only a claim holds it still.
  Consignment& consignment = depot(plea.sender)->slots[plea.slot];
  const Survey::Find chunk = Survey(consignment).last_in_source;
  if (!chunk || chunk.value.state != Chunk::in_source || !consignment.chunks[chunk.index].claim(chunk.value))
    return false;
  if (consignment.source_reach != Reach::heap || consignment.invitation.get() != Reach::heap) {
    consignment.chunks[chunk.index].store(chunk.value);
    return false;
  }
  if (const Span span = consignment.span_of(chunk.index, consignment.room_bytes); span.bytes > 0) {
    copy(cursor_in(consignment.receiver.get(), consignment.target, span.position),
         cursor_in(plea.sender, consignment.source, span.position), span.bytes);
  }
  consignment.chunks[chunk.index].store({Chunk::delivered});
  ++counts.direct;
  ++counts.for_others;
  return true;
}

}  // namespace tutti
