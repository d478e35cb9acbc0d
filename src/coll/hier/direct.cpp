#include "coll/hier/direct.hpp"

#include "coll/shm/bounds.hpp"

namespace tutti {
namespace {

/// Keeps one piece in flight in each direction on every lane.
class Exchanger {
 public:
  Exchanger(HierContext& context, bool in_place)
      : context_(context),
        in_place_(in_place),
        most_piece_bytes_(context.budget_bytes() / (2 * Executor::most_lanes)) {}

  void exchange(int peer, const Exchange& exchange) {
    context_.check_fit(exchange.in_bytes, exchange.in);
    const Segmentation out = cut(exchange.out.bytes);
    const Segmentation in = cut(exchange.in_bytes);
    const bool is_plain =
        !in_place_ && exchange.out.is_run() && exchange.in.is_run() && exchange.in_bytes <= exchange.in.bytes;
    if (!is_plain) make_rooms(std::max(out.piece_bytes, in.piece_bytes));
    for (std::size_t piece = 0; piece < std::max(out.segments, in.segments); ++piece) {
      const int lane = next_lane_++ % Executor::most_lanes;
      finish(lane);
      // In place, a piece must have been read before the one that replaces it can arrive.
      const Span sent = out.span(piece);
      std::byte* from = shifted(exchange.out.data, sent.position);
      if (sent.bytes > 0 && (in_place_ || !exchange.out.is_run()))
        exchange.out.read(sent.position, from = room(2 * lane), sent.bytes);

      const Span wanted = in.span(piece);
      std::byte* to = shifted(exchange.in.data, wanted.position);
      if (wanted.bytes > 0 && (!exchange.in.is_run() || wanted.end() > exchange.in.bytes))
        arrivals_[lane] = {exchange.in, wanted, to = room(2 * lane + 1)};
      context_.executor.receive(lane, peer, {to, wanted.bytes});
      context_.executor.send(lane, peer, {from, sent.bytes});
    }
  }

  void finish_all() {
    for (int i = 0; i < Executor::most_lanes; ++i) finish((next_lane_ + i) % Executor::most_lanes);
  }

 private:
  struct Arrival {
    Buffer to;
    Span span;
    const std::byte* from = nullptr;
  };

  /// The cut depends on the length alone, so sender and receiver agree on it.
  Segmentation cut(std::size_t bytes) const {
    if (bytes == 0) return {};
    const std::size_t piece = std::min(piece_bytes_between_ranks(bytes, context_.preferences), most_piece_bytes_);
    return {bytes, piece, divide_up(bytes, piece)};
  }

  void make_rooms(std::size_t piece_bytes) {
    if (piece_bytes <= room_bytes_) return;
    finish_all();
    room_bytes_ = std::min(std::bit_ceil(piece_bytes), most_piece_bytes_);
    const std::size_t bytes = room_bytes_ * 2 * Executor::most_lanes;
    rooms_ = Scratch(Scratch::Half::pipeline, bytes).take(bytes);
  }

  std::byte* room(int index) const { return rooms_ + index * room_bytes_; }

  void finish(int lane) {
    context_.executor.await(lane);
    const Arrival arrival = std::exchange(arrivals_[lane], {});
    arrival.to.write_within(arrival.span, arrival.from);
  }

  HierContext& context_;
  bool in_place_;
  std::size_t most_piece_bytes_;
  std::byte* rooms_ = nullptr;
  std::size_t room_bytes_ = 0;
  std::size_t next_lane_ = 0;
  std::array<Arrival, Executor::most_lanes> arrivals_;
};

void exchange_on_node(HierContext& context, Collective plain, const Call& call,
                      FunctionRef<Exchange(int)> exchange_with) {
  const std::span<const int> members = context.node_layout.members(context.node);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Exchange exchange = exchange_with(members[i]);
    context.outgoing[i] = exchange.out;
    context.incoming[i] = exchange.in;
  }
  const Blocks outgoing{.list = context.outgoing.data()};
  const Blocks incoming{.list = context.incoming.data()};
  if (plain == Collective::alltoall)
    return context.on_node(Collective::alltoallv, {.send = outgoing, .receive = incoming, .in_place = call.in_place});
  if (context.node_layout.node_of(call.root) != context.node) return;
  const int root = context.node_layout.index_on_node(call.root);
  const bool is_root = context.rank == call.root;
  if (plain == Collective::gather)
    return context.on_node(Collective::gatherv,
                           {.send = {outgoing[root]}, .receive = is_root ? incoming : Blocks{}, .root = root});
  context.on_node(Collective::scatterv,
                  {.send = is_root ? outgoing : Blocks{}, .receive = {incoming[root]}, .root = root});
}

}  // namespace

void run_direct(HierContext& context, Collective collective, const Call& call,
                FunctionRef<Exchange(int)> exchange_with) {
  Exchanger exchanger(context, call.in_place && !has_root(collective));
  const auto exchange_with_peer = [&](int peer) {
    if (context.node_layout.node_of(peer) != context.node) exchanger.exchange(peer, exchange_with(peer));
  };
  const int ranks = context.node_layout.size();
  const Collective plain = plain_form(collective);
  // A root whose send and receive buffers overlap must read them before they are written to.
  const bool is_careful =
      has_root(plain) && context.rank == call.root && is_tangled(call, {call.send, ranks}, {call.receive, ranks});
  const bool starts_on_node = is_careful && plain == Collective::gather;
  if (starts_on_node) exchange_on_node(context, plain, call, exchange_with);
  if (has_root(collective) && context.rank != call.root) {
    exchange_with_peer(call.root);
  } else {
    for (int round = 0; round < rounds_among(ranks); ++round)
      exchange_with_peer(partner_in(round, context.rank, ranks));
  }
  if (is_careful) exchanger.finish_all();
  if (!starts_on_node) exchange_on_node(context, plain, call, exchange_with);
  exchanger.finish_all();
}

}  // namespace tutti
