#include "mpi/serve/messages/exchanges.hpp"

#include "mpi/serve/messages/waiting.hpp"
#include "progress/all_of.hpp"

namespace tutti::mpi {
namespace {

using Parts = std::vector<progress::Owned<>>;

/// Makes the messages of one call. They have a context of their own, so that they match only those of the same kind of
/// call, in the order in which the calls were started.
class Exchange {
 public:
  Exchange(const DecodedCall& call, MessageComm& comm, Parts& parts) : call_(call), comm_(comm), parts_(parts) {
    const Signature& signature = call.signature;
    const std::uint64_t kind =
        static_cast<std::uint64_t>(call.data.root) << 8 | static_cast<std::uint8_t>(call.function);
    context_ = derive_context(~comm.context, kind);
    // Ranks may start persistent requests in different orders.
    if (signature.mode == Mode::persistent) context_ = derive_context(context_, ++comm.exchanges);
  }

  void add_neighbours() {
    const Neighbours& neighbours = *call_.communicator->neighbours;
    for (int index = 0; const auto [rank, key] : neighbours.sources) {
      if (const int block = index++; rank != abi.proc_null) add_receive(rank, key, call_.data.receive[block]);
    }
    for (int index = 0; const auto [rank, key] : neighbours.destinations) {
      if (const int block = index++; rank != abi.proc_null) add_send(rank, key, call_.data.send[block]);
    }
  }

  /// Each rank starts with the next, so that not all send to one at once.
  void add_members(const Call& data) {
    const auto flows_between = [&](int from, int to) {
      return flows(call_.signature.collective, data.root, from, to) && (from != to || !data.in_place);
    };
    const auto add_sends = [&](p2p::SendMode mode) {
      for (int step = 1; step <= comm_.size; ++step) {
        const int peer = (comm_.rank + step) % comm_.size;
        if (flows_between(comm_.rank, peer) && data.send[peer].bytes > 0) add_send(peer, 0, data.send[peer], mode);
      }
    };
    // Then the blocks are copied before any receive starts.
    const bool overwrites_input = data.in_place && plain_form(call_.signature.collective) == Collective::alltoall;
    if (overwrites_input) add_sends(p2p::SendMode::detached);
    for (int peer = 0; peer < comm_.size; ++peer) {
      if (flows_between(peer, comm_.rank) && data.receive[peer].bytes > 0) add_receive(peer, 0, data.receive[peer]);
    }
    if (!overwrites_input) add_sends(p2p::SendMode::standard);
  }

 private:
  /// A block is only a part of the staging copy of a GPU's buffer.
  static Buffer on_host(Buffer block) { return {block.data, block.bytes, block.layout}; }

  void add_receive(int source, int tag, const Buffer& block) {
    add(node_messages->endpoint.make_receive({context_, source, tag}, on_host(block)));
  }

  void add_send(int destination, int tag, const Buffer& block, p2p::SendMode send_mode = {}) {
    p2p::Endpoint& endpoint = node_messages->endpoint;
    const Mode mode = call_.signature.mode;
    const int receiver = comm_.addresses->node_rank(destination);
    const p2p::Envelope envelope{context_, comm_.rank, tag};
    if (mode != Mode::persistent && endpoint.try_send(receiver, envelope, on_host(block))) return;
    add(endpoint.make_send(receiver, envelope, on_host(block), send_mode,
                           mode == Mode::blocking ? Presence::exchanges : Presence::leaves));
  }

  void add(progress::Owned<> part) {
    parts_.push_back(std::move(part));
    if (call_.signature.mode != Mode::persistent) parts_.back()->start();
  }

  const DecodedCall& call_;
  MessageComm& comm_;
  Parts& parts_;
  std::uint64_t context_;
};

Result exchange_blocks(DecodedCall& call, const Call& data) {
  const Mode mode = call.signature.mode;
  const progress::Progress::Lock lock(runtime->progress);
  // A blocking call uses its thread's list again, and so allocates nothing.
  Parts parts = mode == Mode::blocking ? std::move(per_thread<Parts>()) : Parts();
  Exchange exchange(call, *runtime->message_comms->find(call.comm), parts);
  call.signature.kind == Kind::neighbourhood ? exchange.add_neighbours() : exchange.add_members(data);
  progress::Completion completion;
  if (mode == Mode::blocking) {
    for (const progress::Owned<>& part : parts) {
      await(*part, -1);
      completion.take(part->completion.result);
    }
    parts.clear();
    per_thread<Parts>() = std::move(parts);
  } else {
    auto* whole = new progress::AllOf;
    call.operation.reset(whole);
    whole->parts = std::move(parts);
    if (mode == Mode::nonblocking) whole->activate();
  }
  end_polling();
  return completion.result;
}

}  // namespace

Result serve_exchange(DecodedCall& call) { return exchange_blocks(call, call.data); }

Result serve_with_messages(DecodedCall& call, const Plan::Choice& choice) {
  const Collective collective = call.signature.collective;
  const Call& whole = call.data;
  Team& team = *call.communicator->team;
  const std::size_t most_short_bytes = std::min(round_down(Context::most_step_bytes / call.size, line_bytes), 8 * kib);
  const auto is_long = [&](int peer) { return peer != call.rank && whole.send[peer].bytes > most_short_bytes; };
  auto& [sends, receives] = per_thread<Communicator::Lists, Exchange>();
  sends.resize(call.size);
  receives.resize(call.size);

  Call part = whole;
  for (int peer = 0; peer < call.size; ++peer) sends[peer] = is_long(peer) ? Buffer{} : whole.send[peer];
  part.send = {.list = sends.data()};
  const Result result = team.run(choice, {collective, 0, part});

  // A block has been left out if it has come empty. That holds also where a receiver names more room than is sent.
  for (int peer = 0; peer < call.size; ++peer) {
    sends[peer] = is_long(peer) ? whole.send[peer] : Buffer{};
    receives[peer] = peer != call.rank && team.context().arrived_bytes[peer] == 0 ? whole.receive[peer] : Buffer{};
  }
  part.receive = {.list = receives.data()};
  const Result rest = exchange_blocks(call, part);
  return result != Result::ok ? result : rest;
}

}  // namespace tutti::mpi
