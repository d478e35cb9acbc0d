#include "gpu/staging/device_buffers.hpp"

namespace tutti::mpi {

DeviceBuffers::DeviceBuffers(DecodedCall& call)
    : send{.decoded = call.send, .is_read = true},
      receive{.decoded = call.receive, .is_written = true},
      is_in_place(call.send.is_implied),
      call_(call) {
  const Signature& at = call.signature;
  if (at.kind == Kind::collective) find_uses_in_collective();
  if (at.kind == Kind::message) {
    const auto has_peer = [&](const Signature::Side& side) {
      return side.peer < 0 || call.integer(side.peer) != abi.proc_null;
    };
    send.is_read = has_peer(at.send);
    receive.is_written = has_peer(at.receive);
    receive.is_read = is_in_place && send.is_read;
  }
  // With MPI_PROC_NULL a pointer may be anything.
  for (Side* side : {&send, &receive}) {
    if (at.kind != Kind::message || side->is_read || side->is_written) locate(*side);
  }
}

void DeviceBuffers::find_uses_in_collective() {
  using enum Collective;
  const Collective plain = plain_form(call_.signature.collective);
  if (plain == bcast) {
    receive.is_read = call_.data.root == (call_.remote_size != 0 ? abi.root : call_.rank);
    receive.is_written = !receive.is_read;
  } else if (is_in_place) {
    plain == gather || plain == allgather ? void(receive.own_block = call_.rank) : void(receive.is_read = true);
  }
  if (plain == exscan && call_.rank == 0) receive.is_written = false;
  if (plain != reduce_scatter) return;

  Count total = 0;
  for (int peer = 0; peer < call_.size; ++peer) total += call_.block(call_.send, peer).count;
  receive.written_count = call_.block(call_.receive, 0).count;
  receive.count = is_in_place ? total : *receive.written_count;
  if (call_.signature.send.shape == Shape::equal) return;
  send.count = total;
  send.blocks = std::min(send.blocks, 1);
}

DeviceBuffers::Block DeviceBuffers::block(const Side& side, int index) const {
  if (!side.decoded.has_peer(index) && side.decoded.at->is_list()) return {};
  Block found = call_.block(side.decoded, index);
  found.count = side.count.value_or(found.count);
  return found.count > 0 && found.type != nullptr && found.type->bytes > 0 ? found : Block{};
}

DeviceBuffers::Bounds DeviceBuffers::Bounds::of(const Block& block) {
  const Datatype& type = *block.type;
  const std::ptrdiff_t reach = (block.count - 1) * type.extent;
  const std::byte* lowest = shifted(block.start(), type.true_lower_bound);
  return {shifted(lowest, std::min<std::ptrdiff_t>(reach, 0)),
          shifted(lowest, std::max<std::ptrdiff_t>(reach, 0) + type.true_extent), type.array.is_run()};
}

gpu::Gpu* DeviceBuffers::owner_of(const Bounds& bounds) const {
  gpu::Allocation low;
  gpu::Allocation high;
  gpu::Gpu* first = devices->gpus->owner_of(bounds.begin, low);
  const bool is_whole = bounds.is_solid || (first != nullptr && gpu::address_of(bounds.end) <= low.base + low.bytes);
  gpu::Gpu* last = is_whole ? first : devices->gpus->owner_of(shifted(bounds.end, -1), high);
  if (first == nullptr && last == nullptr) return nullptr;
  // A kernel would pull the pages over to the GPU.
  if (low.is_managed() && is_whole && devices->gpus->driver.is_on_cpu(gpu::address_of(bounds.begin))) return nullptr;
  // The CPU can use managed memory, and gets it wherever staging would fail.
  const bool is_managed = (first == nullptr || low.is_managed()) && (is_whole || last == nullptr || high.is_managed());
  const bool is_left_to_mpi = call_.signature.mode != Mode::blocking && !runtime->settings.nonblocking;
  const bool is_beyond_tutti = !(first != nullptr ? first : last)->has_kernels() &&
                               (runtime->settings.gpus.needs_staging || call_.signature.kind != Kind::collective);
  if (is_managed && (first != last || is_beyond_tutti || is_left_to_mpi)) return nullptr;
  straddles |= first != last;
  return first != nullptr ? first : last;
}

void DeviceBuffers::locate(Side& side) {
  const Signature::Side& at = *side.decoded.at;
  // Only blocks with types of their own may lie in different memories.
  std::optional<Bounds> all;
  const bool are_alike = !at.is_list() && side.decoded.edges == nullptr;
  for (int index = 0; index < (are_alike ? std::min(side.blocks, 1) : side.blocks); ++index) {
    Block each = block(side, index);
    if (each.type == nullptr || !side.decoded.has_peer(index)) continue;
    if (are_alike) each.count *= side.blocks;
    const Bounds own = Bounds::of(each);
    if (at.shape != Shape::typed) {
      all = all ? Bounds{std::min(all->begin, own.begin), std::max(all->end, own.end)} : own;
    } else if (gpu::Gpu* gpu = owner_of(own)) {
      side.gpu = gpu;
    }
  }
  if (all) side.gpu = owner_of(*all);
}

}  // namespace tutti::mpi
