#include "node/courier/district.hpp"

#include <unistd.h>

namespace tutti {
namespace {

/// Shorter runs share their lines and pages with so much else that packing them moves less.
constexpr std::size_t least_direct_run_bytes = 4 * line_bytes;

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
  return commons.at(stage.owner, stage.offset + place * consignment.chunk_bytes,
                    stage.offset + round_up(consignment.bytes, consignment.chunk_bytes));
}

Reach District::expose(const Buffer& buffer, Site& site) const {
  const std::optional<Grid> grid =
      buffer.is_run() ? Grid{.run_bytes = buffer.bytes} : buffer.layout->grid(buffer.bytes);
  if (!grid || grid->run_bytes < least_direct_run_bytes) return Reach::none;
  if (commons.holds(shifted(buffer.data, grid->begin()), grid->end() - grid->begin())) {
    site = {commons.offset_of(buffer.data), *grid};
    return Reach::heap;
  }
  site.address = reinterpret_cast<std::uintptr_t>(buffer.data);
  return buffer.is_run() ? Reach::kernel : Reach::none;
}

std::byte* District::base_of(int owner, const Site& site) const {
  return commons.at(owner, site.address, site.address + site.grid.end());
}

bool District::note_kernel_copy(bool worked) {
  if (!worked) own_depot()->copies_by_kernel.set(false);
  counts.by_kernel += worked;
  return worked;
}

bool District::pull(const Consignment& consignment, int sender, const Buffer& to, Span span) {
  const Site& source = consignment.source;
  if (consignment.source_reach == Reach::heap) {
    const std::byte* base = base_of(sender, source);
    source.grid.for_each_run(span.position, span.bytes,
                             [&](std::ptrdiff_t at, std::size_t position, std::size_t bytes) {
                               to.write(position, shifted(base, at), bytes);
                             });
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
  if (reach == Reach::heap) {
    std::byte* base = base_of(receiver, target);
    target.grid.for_each_run(span.position, span.bytes,
                             [&](std::ptrdiff_t at, std::size_t position, std::size_t bytes) {
                               from.read(position, shifted(base, at), bytes);
                             });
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
  const std::byte* from = base_of(plea.sender, consignment.source);
  std::byte* to = base_of(consignment.receiver.get(), consignment.target);
  const auto deliver_run = [&](std::ptrdiff_t from_at, std::size_t start, std::size_t length) {
    consignment.target.grid.for_each_run(
        start, length, [&](std::ptrdiff_t at, std::size_t position, std::size_t bytes) {
          copy_bytes(shifted(to, at), shifted(from, from_at) + (position - start), bytes);
        });
  };
  const Span span = consignment.span_of(chunk.index, consignment.room_bytes);
  consignment.source.grid.for_each_run(span.position, span.bytes, deliver_run);
  consignment.chunks[chunk.index].store({Chunk::delivered});
  ++counts.direct;
  ++counts.for_others;
  return true;
}

}  // namespace tutti
