#include "mpi/support/check.hpp"

namespace tutti::mpi_test {
namespace {

struct Message {
  std::uint64_t seed;
  std::size_t bytes;

  Bytes data() const { return random_bytes(seed, bytes); }
};

/// What the standard says one rank sends and receives, in the order of the blocks in its buffers.
class Traffic {
 public:
  Traffic(const Call& call, std::size_t bytes) : call_(call), bytes_(bytes) {
    const int me = rank_in(call.comm);
    const bool from_root = call.collective == Collective::bcast || is_scatter(call.collective);
    for (int peer = 0; peer < size_of(call.comm); ++peer) {
      if ((!from_root || me == call.root) && (is_personal() || peer == 0)) sent.push_back(message(me, peer));
      const bool hears_peer = from_root ? peer == call.root : !is_gather(call.collective) || me == call.root;
      if (hears_peer) received.push_back(message(peer, me));
    }
  }

  std::vector<Message> sent;
  std::vector<Message> received;

 private:
  bool is_personal() const { return is_scatter(call_.collective) || is_alltoall(call_.collective); }

  Message message(int source, int destination) const {
    if (!is_personal()) destination = -1;
    const std::uint64_t seed = seed_of(call_, bytes_);
    const bool varies = name_of(call_.collective).ends_with('v') || call_.collective == Collective::alltoallw;
    // In place, two ranks send each other equal amounts.
    const bool flip = call_.in_place && source > destination;
    const std::size_t weight =
        block_weight(flip ? mix(mix(seed, destination), source) : mix(mix(seed, source), destination));
    return {mix(mix(seed + 1, source), destination), varies ? weight * bytes_ : bytes_};
  }

  const Call& call_;
  std::size_t bytes_;
};

Block block_for(const Message& message, MPI_Datatype type) {
  return {.count = bytes_in(type) == 0 ? 5 : static_cast<int>(message.bytes / bytes_in(type)), .type = type};
}

/// Lays out a side that has no displacements.
std::vector<Block> adjacent_blocks(const std::vector<Message>& messages, MPI_Datatype type) {
  std::vector<Block> blocks;
  for (const Message& message : messages) {
    Block block = block_for(message, type);
    block.offset_bytes = static_cast<MPI_Aint>(blocks.size()) * block.count * extent_of(type);
    blocks.push_back(block);
  }
  return blocks;
}

/// Lays out a `v` side: the last block first, at a negative displacement, and a gap after every other one.
std::vector<Block> displaced_blocks(const std::vector<Message>& messages, MPI_Datatype type) {
  std::vector<Block> blocks(messages.size());
  MPI_Aint next = -1;
  for (std::size_t i = blocks.size(); i-- > 0;) {
    blocks[i] = block_for(messages[i], type);
    blocks[i].offset_bytes = next * extent_of(type);
    next += blocks[i].count + static_cast<int>(i % 2);
  }
  return blocks;
}

/// Lays out a side of Alltoallw.
std::vector<Block> typed_blocks(const std::vector<Message>& messages, MPI_Datatype even, MPI_Datatype odd) {
  constexpr MPI_Aint alignment = alignof(std::max_align_t);
  std::vector<Block> blocks(messages.size());
  MPI_Aint next = 0;
  for (std::size_t i = blocks.size(); i-- > 0;) {
    blocks[i] = block_for(messages[i], i % 2 == 0 ? even : odd);
    blocks[i].offset_bytes = ((next - span_of(blocks[i]).begin) / alignment + 1) * alignment;
    next = span_of(blocks[i]).end;
  }
  return blocks;
}

std::vector<Block> lay_out(Collective collective, const std::vector<Message>& messages, bool receives, Types types) {
  MPI_Datatype type = receives ? types.receive : types.send;
  if (collective == Collective::alltoallw) return typed_blocks(messages, type, receives ? types.send : types.receive);
  const bool has_displacements =
      name_of(collective).ends_with('v') && (is_alltoall(collective) || receives != is_scatter(collective));
  return has_displacements ? displaced_blocks(messages, type) : adjacent_blocks(messages, type);
}

Side side_of(Collective collective, Buffer& buffer) {
  if (buffer.blocks().empty()) return {};
  Side side{.buffer = buffer.address()};
  for (const Block& block : buffer.blocks()) {
    const MPI_Aint unit = collective == Collective::alltoallw ? 1 : extent_of(block.type);
    side.counts.push_back(block.count);
    side.displacements.push_back(unit == 0 ? 0 : block.offset_bytes / unit);
    side.types.push_back(buffer.type_for_call(block.type));
  }
  side.count = side.counts[0];
  side.type = side.types[0];
  return side;
}

void expect_holds(Buffer& buffer, const std::vector<Message>& messages, const std::string& call, const char* side) {
  for (std::size_t i = 0; i < messages.size(); ++i) {
    report(call, "block " + std::to_string(i) + " of " + side,
           difference(buffer.read(buffer.blocks()[i]), messages[i].data()));
  }
  report(call, side, buffer.find_stray_write());
}

}  // namespace

Path check_movement(const Call& call, std::size_t bytes, Types types) {
  const Collective collective = call.collective;
  const int me = rank_in(call.comm);
  const bool is_root = me == call.root;
  const bool is_bcast = collective == Collective::bcast;
  const bool in_place = call.in_place && !is_bcast && (is_root || !has_root(collective));
  const bool only_sends = (is_bcast && is_root) || (in_place && is_scatter(collective));
  const bool only_receives = in_place && !only_sends;

  Traffic traffic(call, bytes);
  std::vector<Message> sent_in_place;
  if (only_sends) traffic.received.clear();
  if (only_receives) sent_in_place.swap(traffic.sent);
  Buffer send(lay_out(collective, traffic.sent, false, types), call.placement, filler_for(me, false));
  Buffer receive(lay_out(collective, traffic.received, true, types), call.placement, filler_for(me, true));
  for (std::size_t i = 0; i < traffic.sent.size(); ++i) send.write(send.blocks()[i], traffic.sent[i].data());
  for (std::size_t i = 0; i < sent_in_place.size(); ++i) {
    receive.write(receive.blocks()[is_alltoall(collective) ? i : me], sent_in_place[i].data());
  }

  Arguments arguments{
      .send = side_of(collective, send), .receive = side_of(collective, receive), .root = call.root, .comm = call.comm};
  if (is_bcast && is_root) arguments.receive = arguments.send;
  if (in_place) (only_sends ? arguments.receive : arguments.send).buffer = MPI_IN_PLACE;
  const std::string description = describe(call) + ", " + std::to_string(bytes) + " B from " +
                                  name_of_type(types.send) + " to " + name_of_type(types.receive);
  const Path path = invoke_checked(call, arguments, description);

  expect_holds(receive, traffic.received, description, "the receive buffer");
  expect_holds(send, traffic.sent, description, "the send buffer");
  return path;
}

}  // namespace tutti::mpi_test
