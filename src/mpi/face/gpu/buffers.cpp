#include "mpi/face/gpu/buffers.hpp"

namespace tutti::mpi {

Buffers::Buffers(const Target& call, const Words& words)
    : target(call),
      signature(signature_of(call.function)),
      rule(rules[static_cast<std::size_t>(call.function)]),
      operands(call.form, words),
      send{.positions = signature.send, .is_read = true},
      receive{.positions = signature.receive, .is_written = true} {}

int Buffers::read(bool& has_device_memory) {
  if (signature.kind == Signature::Kind::message) {
    read_message();
  } else {
    communicator = runtime->communicators.find(comm());
    if (communicator == nullptr) return MPI_ERR_COMM;
    signature.kind == Signature::Kind::collective ? read_collective() : read_neighbourhood();
  }
  locate(send);
  locate(receive);
  // The wrapper or the host reports a mistake, and touches no buffer then.
  has_device_memory = is_valid_ && (send.gpu != nullptr || receive.gpu != nullptr) &&
                      (signature.mode == Mode::blocking || operands.get<Word>(result_at()) != 0);
  return MPI_SUCCESS;
}

void Buffers::read_message() {
  const auto has_peer = [&](const Side& side) {
    return side.positions.peer < 0 || operands.integer(side.positions.peer) != MPI_PROC_NULL;
  };
  send.length = send.positions.buffer >= 0 ? 1 : 0;
  receive.length = receive.positions.buffer >= 0 ? 1 : 0;
  send.is_read = has_peer(send);
  receive.is_written = has_peer(receive);
  is_in_place = send.length == 0 && send.positions.peer >= 0;
  receive.is_read = is_in_place && send.is_read;
  if (signature.mode == Mode::blocking && receive.length > 0) is_valid_ = is_valid(operands.status(result_at()));
}

void Buffers::read_neighbourhood() {
  const bool is_shared = communicator->is_shared();
  if (!is_shared && !communicator->neighbours) communicator->neighbours = std::make_unique<Neighbours>(comm());
  const Neighbours& neighbours = is_shared ? passing_neighbours_.emplace(comm()) : *communicator->neighbours;
  receive.length = static_cast<int>((receive.edges = &neighbours.sources)->size());
  if (send.positions.blocks != Signature::Side::Blocks::one) {
    send.length = static_cast<int>((send.edges = &neighbours.destinations)->size());
  } else {
    send.length = neighbours.destinations.empty() ? 0 : 1;
  }
}

void Buffers::read_collective() {
  using enum Collective;
  const Collective plain = plain_form(rule.collective);
  int rank = communicator->rank;
  int size = communicator->size;
  int is_inter = communicator->refusal == Refusal::intercommunicator ? 1 : 0;
  if (communicator->is_shared()) {
    host.Comm_rank(comm(), &rank);
    host.Comm_size(comm(), &size);
    host.Comm_test_inter(comm(), &is_inter);
  }
  int peers = size;
  if (is_inter != 0 && plain != reduce_scatter) host.Comm_remote_size(comm(), &peers);
  for (Side* side : {&send, &receive}) {
    if (side->positions.buffer >= 0) side->length = side->positions.blocks == Signature::Side::Blocks::one ? 1 : peers;
  }

  if (has_root(plain)) {
    const int root = operands.integer(signature.comm_at - 1);
    const bool is_root = root == (is_inter != 0 ? MPI_ROOT : rank);
    const bool is_leaf = root >= 0 && root < peers;
    if (plain == bcast) {
      receive.is_written = !(receive.is_read = is_root);
      if (!is_root && !is_leaf) receive.length = 0;
    } else {
      if (!is_root) (plain == scatter ? send : receive).length = 0;
      if (!is_leaf) (plain == scatter ? receive : send).length = 0;
    }
  }
  if (plain == scatter && receive.length > 0 && operands.is_in_place(receive.positions.buffer)) receive.length = 0;
  is_in_place = plain != scatter && send.length > 0 && operands.is_in_place(send.positions.buffer);
  if (is_in_place) {
    send.length = 0;
    plain == gather || plain == allgather ? void(receive.own_block = rank) : void(receive.is_read = true);
  }
  if (plain == exscan && rank == 0) receive.is_written = false;
  if (plain == reduce_scatter) read_reduce_scatter(rank, size);
}

void Buffers::read_reduce_scatter(int rank, int size) {
  const auto at = receive.positions.count;
  MPI_Count total = 0;
  if (rule.collective == Collective::reduce_scatter_block) {
    receive.written_count = operands.count(at);
    total = *receive.written_count * size;
  } else {
    is_valid_ = operands.get<Word>(at) != 0;
    for (int peer = 0; peer < size && is_valid_; ++peer) {
      is_valid_ = operands.count(at, peer) >= 0;
      total += operands.count(at, peer);
    }
    receive.written_count = is_valid_ ? operands.count(at, rank) : 0;
    send.count = total;
  }
  receive.count = is_in_place ? total : *receive.written_count;
}

Buffers::Block Buffers::block(const Side& side, int index) const {
  using enum Signature::Side::Blocks;
  const Signature::Side& at = side.positions;
  const void* base = operands.buffer(at.buffer);
  const MPI_Count count = side.count     ? *side.count
                          : at.is_list() ? operands.count(at.count, index)
                                         : operands.count(at.count);
  // Hosts need not look at the type of an empty message.
  if (count == 0) return {};
  const MPI_Datatype handle = at.blocks == typed ? operands.type(at.type, index) : operands.type(at.type);
  const Datatype* type = count > 0 && base != MPI_IN_PLACE ? runtime->datatypes.find(handle) : nullptr;
  is_valid_ &= type != nullptr;
  if (type == nullptr || type->bytes == 0) return {};

  std::ptrdiff_t offset = at.blocks == equal ? index * count * type->extent : 0;
  if (at.blocks == listed) offset = operands.count(at.displacements(), index) * type->extent;
  if (at.blocks == typed) {
    offset = signature.kind == Signature::Kind::neighbourhood ? operands.get<MPI_Aint*>(at.displacements())[index]
                                                              : operands.count(at.displacements(), index);
  }
  return {shifted(base, offset), count, type};
}

Buffers::Hull Buffers::Block::hull() const {
  const std::ptrdiff_t reach = (count - 1) * type->extent;
  const std::byte* lowest = shifted(base, type->true_lower_bound);
  return {shifted(lowest, std::min<std::ptrdiff_t>(reach, 0)),
          shifted(lowest, std::max<std::ptrdiff_t>(reach, 0) + type->true_extent), type->array.is_run()};
}

gpu::Gpu* Buffers::owner_of(const Hull& hull) const {
  gpu::Allocation low;
  gpu::Allocation high;
  gpu::Gpu* first = devices->gpus->owner_of(hull.begin, low);
  const bool is_whole = hull.is_solid || (first != nullptr && gpu::address_of(hull.end) <= low.base + low.bytes);
  gpu::Gpu* last = is_whole ? first : devices->gpus->owner_of(shifted(hull.end, -1), high);
  if (first == nullptr && last == nullptr) return nullptr;
  // The CPU can use managed memory, and gets it wherever staging would fail.
  const bool is_managed = (first == nullptr || low.is_managed) && (is_whole || last == nullptr || high.is_managed);
  const bool lacks_requests = signature.mode != Mode::blocking && !runtime->settings.nonblocking;
  if (is_managed && (first != last || !first->has_kernels() || lacks_requests)) return nullptr;
  straddles |= first != last;
  return first != nullptr ? first : last;
}

void Buffers::locate(Side& side) {
  const Signature::Side& at = side.positions;
  const bool is_typed = at.blocks == Signature::Side::Blocks::typed;
  if (side.length > 0 && at.is_list()) {
    is_valid_ &= operands.get<Word>(at.count) != 0 && operands.get<Word>(at.displacements()) != 0 &&
                 (!is_typed || operands.get<Word>(at.type) != 0);
  }
  // Only blocks with types of their own may lie in different memories.
  std::optional<Hull> all;
  const bool are_alike = !at.is_list() && side.edges == nullptr;
  for (int index = 0; index < (are_alike ? std::min(side.length, 1) : side.length) && is_valid_; ++index) {
    Block each = block(side, index);
    if (each.type == nullptr || !side.has_peer(index)) continue;
    if (are_alike) each.count *= side.length;
    const Hull own = each.hull();
    if (!is_typed) {
      all = all ? Hull{std::min(all->begin, own.begin), std::max(all->end, own.end)} : own;
    } else if (gpu::Gpu* gpu = owner_of(own)) {
      side.gpu = gpu;
    }
  }
  if (all && is_valid_) side.gpu = owner_of(*all);
}

}  // namespace tutti::mpi
