#include "coll/hier/blocks.hpp"

#include <cstring>

#include "coll/hier/direct.hpp"
#include "coll/hier/rows.hpp"
#include "coll/hier/transposition.hpp"
#include "coll/select/hier_algorithms.hpp"

namespace tutti {
namespace {

/// The start of a parcel.
struct Docket {
  std::uint64_t bytes : 48;
  std::uint64_t wanted_content_bytes : 15;  ///< by its sender, for the next call
  std::uint64_t sender_has_long : 1;

  static Docket at(const std::byte* parcel) {
    Docket docket{};
    std::memcpy(&docket, parcel, sizeof docket);
    return docket;
  }
};

/// A root's ranks cannot all learn each other's sizes, so its parcels have one size for good.
constexpr std::size_t rooted_content_bytes = 248;
constexpr std::size_t most_content_bytes = 1016;
/// Of all the parcels of one rank, since most may be empty.
constexpr std::size_t most_parcels_bytes = 64 * kib;

/// The blocks that this rank has for `peer` and from it.
Trade blocks_with(int peer, const Play& play, Collective collective, const Call& call) {
  Trade trade;
  if (flows(collective, call.root, play.rank, peer)) trade.out = call.send[peer];
  if (flows(collective, call.root, peer, play.rank)) trade.in = call.receive[peer];
  return trade;
}

}  // namespace

void move_equal_blocks(Play& play, Collective collective, std::size_t block_bytes, const Call& call) {
  const bool is_direct = collective != Collective::allgather && goes_directly(block_bytes, play.lineup, play.orders);
  if (!is_direct && collective != Collective::alltoall) return run_row(play, collective, block_bytes, call);
  if (!is_direct && run_transposition(play, block_bytes, call)) return;
  play.way = direct_way.name;
  if (play.feed != nullptr) std::exchange(play.feed, nullptr)->need_all();
  run_direct(play, collective, call, [&](int peer) {
    Trade trade = blocks_with(peer, play, collective, call);
    if (flows(collective, call.root, peer, play.rank)) trade.in_bytes = block_bytes;
    return trade;
  });
}

std::size_t UnevenBlocks::room_for(Collective collective, std::size_t ranks, std::size_t wanted_bytes,
                                   std::size_t budget_bytes) {
  static_assert(sizeof(Docket) == docket_bytes);
  const std::size_t affordable = std::min(most_parcels_bytes, budget_bytes / 2) / ranks;
  const std::size_t most_bytes =
      std::clamp(affordable, 2 * docket_bytes, most_content_bytes + docket_bytes) - docket_bytes;
  return std::min(has_root(collective) ? rooted_content_bytes : wanted_bytes, most_bytes);
}

void UnevenBlocks::move(Play& play, Collective collective, const Call& call) {
  const Collective plain = plain_form(collective);
  const std::size_t ranks = play.lineup.size();
  const std::size_t most_bytes = room_for(Collective::alltoall, ranks, SIZE_MAX, play.budget_bytes());
  const std::size_t content_bytes = room_for(plain, ranks, content_bytes_, play.budget_bytes());
  const std::size_t parcel_bytes = sizeof(Docket) + content_bytes;

  // A rank that is not the root has one parcel, whoever it is said to be for.
  const bool has_all = !has_root(plain) || play.rank == call.root;
  const int first = has_all ? 0 : call.root;
  const int end = has_all ? static_cast<int>(ranks) : call.root + 1;
  Scratch scratch(Scratch::Half::outer, 2 * parcel_bytes * (end - first));
  const auto parcels = [&](bool is_one) {
    return Blocks{{scratch.take(parcel_bytes * (end - first)), parcel_bytes},
                  is_one ? 0 : static_cast<std::ptrdiff_t>(parcel_bytes)};
  };
  const Blocks sent = parcels(!has_all || plain == Collective::gather);
  const Blocks received = parcels(!has_all || plain == Collective::scatter);

  Docket docket{};
  std::size_t short_bytes = 0;
  std::size_t longest_short = 0;
  for (int peer = first; peer < end; ++peer) {
    const std::size_t bytes = blocks_with(peer, play, plain, call).out.bytes;
    docket.sender_has_long |= bytes > content_bytes;
    short_bytes += bytes <= most_bytes ? bytes : 0;
    if (bytes <= most_bytes) longest_short = std::max(longest_short, bytes);
  }
  docket.wanted_content_bytes = std::min(longest_short, 4 * short_bytes / ranks);
  for (int peer = first; peer < end; ++peer) {
    if (!flows(plain, call.root, play.rank, peer)) continue;
    const Buffer block = call.send[peer];
    docket.bytes = block.bytes;
    std::memset(sent[peer].data, 0, parcel_bytes);
    std::memcpy(sent[peer].data, &docket, sizeof docket);
    if (block.bytes <= content_bytes) block.read(0, sent[peer].data + sizeof docket, block.bytes);
  }

  move_equal_blocks(play, plain, parcel_bytes, {.send = sent, .receive = received, .root = call.root});

  bool has_long = has_root(plain);
  if (!has_root(plain)) content_bytes_ = 0;
  for (int peer = first; peer < end; ++peer) {
    if (!flows(plain, call.root, peer, play.rank)) continue;
    const Docket heard = Docket::at(received[peer].data);
    has_long |= heard.sender_has_long;
    if (!has_root(plain)) content_bytes_ = std::max<std::size_t>(content_bytes_, heard.wanted_content_bytes);
    play.check_fit(heard.bytes, call.receive[peer]);
    if (heard.bytes <= content_bytes && (peer != play.rank || !call.in_place))
      call.receive[peer].write_within({0, heard.bytes}, received[peer].data + sizeof heard);
  }
  if (!has_long) return;
  run_direct(play, plain, call, [&](int peer) {
    Trade trade = blocks_with(peer, play, plain, call);
    if (flows(plain, call.root, peer, play.rank)) trade.in_bytes = Docket::at(received[peer].data).bytes;
    if (trade.out.bytes <= content_bytes) trade.out = {};
    if (trade.in_bytes <= content_bytes) trade = {.out = trade.out};
    return trade;
  });
}

}  // namespace tutti
