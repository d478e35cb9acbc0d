#include "coll/hier/direct.hpp"

#include "coll/shm/bounds.hpp"

namespace tutti {
namespace {

/// Keeps a piece each way under way on every lane.
class Trading {
 public:
  Trading(Play& play, bool in_place)
      : play_(play), in_place_(in_place), most_piece_bytes_(play.budget_bytes() / (2 * Executor::most_lanes)) {}

  void trade(int peer, const Trade& trade) {
    play_.check_fit(trade.in_bytes, trade.in);
    const Cut out = cut(trade.out.bytes);
    const Cut in = cut(trade.in_bytes);
    const bool is_plain = !in_place_ && trade.out.is_run() && trade.in.is_run() && trade.in_bytes <= trade.in.bytes;
    if (!is_plain) make_rooms(std::max(out.piece_bytes, in.piece_bytes));
    for (std::size_t piece = 0; piece < std::max(out.segments, in.segments); ++piece) {
      const int lane = next_lane_++ % Executor::most_lanes;
      finish(lane);
      // In place, a piece must have been read before the one that replaces it can arrive.
      const Span sent = out.span(piece);
      std::byte* from = shifted(trade.out.data, sent.position);
      if (sent.bytes > 0 && (in_place_ || !trade.out.is_run()))
        trade.out.read(sent.position, from = room(2 * lane), sent.bytes);

      const Span wanted = in.span(piece);
      std::byte* to = shifted(trade.in.data, wanted.position);
      if (wanted.bytes > 0 && (!trade.in.is_run() || wanted.end() > trade.in.bytes))
        arrivals_[lane] = {trade.in, wanted, to = room(2 * lane + 1)};
      play_.executor.receive(lane, peer, {to, wanted.bytes});
      play_.executor.send(lane, peer, {from, sent.bytes});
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

  /// It depends on the length alone, so both ends agree on it.
  Cut cut(std::size_t bytes) const {
    if (bytes == 0) return {};
    const std::size_t piece = std::min(piece_bytes_between_ranks(bytes, play_.orders), most_piece_bytes_);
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
    play_.executor.await(lane);
    const Arrival arrival = std::exchange(arrivals_[lane], {});
    arrival.to.write_within(arrival.span, arrival.from);
  }

  Play& play_;
  bool in_place_;
  std::size_t most_piece_bytes_;
  std::byte* rooms_ = nullptr;
  std::size_t room_bytes_ = 0;
  std::size_t next_lane_ = 0;
  std::array<Arrival, Executor::most_lanes> arrivals_;
};

void trade_on_node(Play& play, Collective plain, const Call& call, FunctionRef<Trade(int)> trade_with) {
  const std::span<const int> members = play.lineup.members(play.node);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Trade trade = trade_with(members[i]);
    play.outgoing[i] = trade.out;
    play.incoming[i] = trade.in;
  }
  const Blocks outgoing{.list = play.outgoing.data()};
  const Blocks incoming{.list = play.incoming.data()};
  if (plain == Collective::alltoall)
    return play.on_node(Collective::alltoallv, {.send = outgoing, .receive = incoming, .in_place = call.in_place});
  if (play.lineup.node_of(call.root) != play.node) return;
  const int root = play.lineup.index_on_node(call.root);
  const bool is_root = play.rank == call.root;
  if (plain == Collective::gather)
    return play.on_node(Collective::gatherv,
                        {.send = {outgoing[root]}, .receive = is_root ? incoming : Blocks{}, .root = root});
  play.on_node(Collective::scatterv,
               {.send = is_root ? outgoing : Blocks{}, .receive = {incoming[root]}, .root = root});
}

}  // namespace

void run_direct(Play& play, Collective collective, const Call& call, FunctionRef<Trade(int)> trade_with) {
  Trading trading(play, call.in_place && !has_root(collective));
  const auto meet = [&](int peer) {
    if (play.lineup.node_of(peer) != play.node) trading.trade(peer, trade_with(peer));
  };
  const int ranks = play.lineup.size();
  const Collective plain = plain_form(collective);
  // A root that names one buffer twice must read it before it is written to.
  const bool is_careful =
      has_root(plain) && play.rank == call.root && is_tangled(call, {call.send, ranks}, {call.receive, ranks});
  const bool starts_on_node = is_careful && plain == Collective::gather;
  if (starts_on_node) trade_on_node(play, plain, call, trade_with);
  if (has_root(collective) && play.rank != call.root) {
    meet(call.root);
  } else {
    for (int round = 0; round < rounds_among(ranks); ++round) meet(partner_in(round, play.rank, ranks));
  }
  if (is_careful) trading.finish_all();
  if (!starts_on_node) trade_on_node(play, plain, call, trade_with);
  trading.finish_all();
}

}  // namespace tutti
