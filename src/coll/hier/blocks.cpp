#include "coll/hier/blocks.hpp"

#include <cstring>

#include "base/assert.hpp"
#include "coll/hier/direct.hpp"
#include "coll/hier/rows.hpp"
#include "coll/hier/transposition.hpp"
#include "coll/hier/vectors.hpp"
#include "coll/select/hier_algorithms.hpp"

namespace tutti {
namespace {

/// The start of a fragment.
struct FragmentHeader {
  std::uint64_t bytes : 48;
  std::uint64_t wanted_content_bytes : 15;  ///< the room that the sender wants in the next call
  std::uint64_t sender_has_long : 1;

  static FragmentHeader at(const std::byte* fragment) {
    FragmentHeader fragment_header{};
    std::memcpy(&fragment_header, fragment, sizeof fragment_header);
    return fragment_header;
  }
};

/// In a rooted collective the ranks cannot all learn each other's sizes, so fragments have a constant size.
constexpr std::size_t rooted_content_bytes = 248;
constexpr std::size_t most_content_bytes = 1016;
/// A cap on all the fragments of one rank together, since most may be empty.
constexpr std::size_t most_fragments_bytes = 64 * kib;

/// Among fewer nodes, finding out whether an alltoall is sparse takes as long as its fragments.
constexpr int least_nodes_for_sparse = 5;
/// An alltoall is sparse if at most one block in this many is short and not empty.
constexpr std::uint64_t sparse_ratio = 16;

/// Whether few enough blocks would gain from travelling together, and each has the length that its receiver names.
/// Collective, with one short allreduce.
bool is_sparse(HierContext& context, const Call& call) {
  const int ranks = context.node_layout.size();
  std::array<std::uint64_t, 2> sums{};
  auto& [short_blocks, differences] = sums;
  for (int peer = 0; peer < ranks; ++peer) {
    const std::size_t sent_bytes = call.send[peer].bytes;
    const std::size_t room_bytes = call.receive[peer].bytes;
    if (sent_bytes == 0 && room_bytes == 0) continue;
    short_blocks += static_cast<std::uint64_t>(sent_bytes > 0 && sent_bytes <= most_content_bytes);
    differences += digest_of_block(context.rank, peer, sent_bytes) - digest_of_block(peer, context.rank, room_bytes);
  }
  add_up(context, sums);
  return differences == 0 && short_blocks * sparse_ratio <= std::uint64_t{1} * ranks * ranks;
}

}  // namespace

std::uint64_t digest_of_block(std::uint64_t from, std::uint64_t to, std::uint64_t bytes) {
  std::uint64_t mixed = from << 32 | to;
  for (const std::uint64_t word : {std::uint64_t{1}, bytes, std::uint64_t{0}}) {
    mixed = (mixed + word) * 0x9e3779b97f4a7c15U;
    mixed ^= mixed >> 32;
  }
  return bytes == 0 ? 0 : mixed;
}

void move_equal_blocks(HierContext& context, Collective collective, std::size_t block_bytes, const Call& call) {
  const bool is_direct =
      collective != Collective::allgather && goes_directly(block_bytes, context.node_layout, context.preferences);
  if (!is_direct && collective != Collective::alltoall) return run_row(context, collective, block_bytes, call);
  if (!is_direct && run_transposition(context, block_bytes, call)) return;
  context.algorithm = direct_algorithm.name;
  if (context.staging != nullptr) std::exchange(context.staging, nullptr)->need_all();
  run_direct(context, collective, call, [&](int peer) {
    Exchange exchange = blocks_with(peer, context.rank, collective, call);
    if (flows(collective, call.root, peer, context.rank)) exchange.in_bytes = block_bytes;
    return exchange;
  });
}

std::size_t UnevenBlocks::room_for(Collective collective, std::size_t ranks, std::size_t wanted_bytes,
                                   std::size_t budget_bytes) {
  static_assert(sizeof(FragmentHeader) == fragment_header_bytes);
  const std::size_t affordable = std::min(most_fragments_bytes, budget_bytes / 2) / ranks;
  const std::size_t most_bytes =
      std::clamp(affordable, 2 * fragment_header_bytes, most_content_bytes + fragment_header_bytes) -
      fragment_header_bytes;
  return std::min(has_root(collective) ? rooted_content_bytes : wanted_bytes, most_bytes);
}

void UnevenBlocks::move(HierContext& context, Collective collective, const Call& call) {
  const Collective plain = plain_form(collective);
  if (!has_root(plain) && context.node_layout.nodes() >= least_nodes_for_sparse && is_sparse(context, call)) {
    context.algorithm = direct_algorithm.name;
    return run_direct(context, plain, call, [&](int peer) {
      return Exchange{call.send[peer], call.receive[peer], call.receive[peer].bytes};
    });
  }
  const std::size_t ranks = context.node_layout.size();
  const std::size_t most_bytes = room_for(Collective::alltoall, ranks, SIZE_MAX, context.budget_bytes());
  const std::size_t content_bytes = room_for(plain, ranks, content_bytes_, context.budget_bytes());
  const std::size_t fragment_bytes = sizeof(FragmentHeader) + content_bytes;

  // A rank that is not the root has one fragment each way, which a stride of 0 gives for any peer.
  const bool has_all = !has_root(plain) || context.rank == call.root;
  const int first = has_all ? 0 : call.root;
  const int end = has_all ? narrow<int>(ranks) : call.root + 1;
  Scratch scratch(Scratch::Half::outer, 2 * fragment_bytes * (end - first));
  const auto fragments = [&](bool is_one) {
    return Blocks{{scratch.take(fragment_bytes * (end - first)), fragment_bytes},
                  is_one ? 0 : static_cast<std::ptrdiff_t>(fragment_bytes)};
  };
  const Blocks sent = fragments(!has_all || plain == Collective::gather);
  const Blocks received = fragments(!has_all || plain == Collective::scatter);

  FragmentHeader fragment_header{};
  std::size_t short_bytes = 0;
  std::size_t longest_short = 0;
  for (int peer = first; peer < end; ++peer) {
    const std::size_t bytes = blocks_with(peer, context.rank, plain, call).out.bytes;
    fragment_header.sender_has_long |= bytes > content_bytes;
    short_bytes += bytes <= most_bytes ? bytes : 0;
    if (bytes <= most_bytes) longest_short = std::max(longest_short, bytes);
  }
  fragment_header.wanted_content_bytes = std::min(longest_short, 4 * short_bytes / ranks);
  for (int peer = first; peer < end; ++peer) {
    if (!flows(plain, call.root, context.rank, peer)) continue;
    const Buffer block = call.send[peer];
    fragment_header.bytes = block.bytes;
    std::memset(sent[peer].data, 0, fragment_bytes);
    std::memcpy(sent[peer].data, &fragment_header, sizeof fragment_header);
    if (block.bytes <= content_bytes) block.read(0, sent[peer].data + sizeof fragment_header, block.bytes);
  }

  move_equal_blocks(context, plain, fragment_bytes, {.send = sent, .receive = received, .root = call.root});

  bool has_long = has_root(plain);
  if (!has_root(plain)) content_bytes_ = 0;
  for (int peer = first; peer < end; ++peer) {
    if (!flows(plain, call.root, peer, context.rank)) continue;
    const FragmentHeader heard = FragmentHeader::at(received[peer].data);
    has_long |= heard.sender_has_long;
    if (!has_root(plain)) content_bytes_ = std::max<std::size_t>(content_bytes_, heard.wanted_content_bytes);
    context.check_fit(heard.bytes, call.receive[peer]);
    if (heard.bytes <= content_bytes && (peer != context.rank || !call.in_place))
      call.receive[peer].write_within({0, heard.bytes}, received[peer].data + sizeof heard);
  }
  if (!has_long) return;
  run_direct(context, plain, call, [&](int peer) {
    Exchange exchange = blocks_with(peer, context.rank, plain, call);
    if (flows(plain, call.root, peer, context.rank)) exchange.in_bytes = FragmentHeader::at(received[peer].data).bytes;
    if (exchange.out.bytes <= content_bytes) exchange.out = {};
    if (exchange.in_bytes <= content_bytes) exchange = {.out = exchange.out};
    return exchange;
  });
}

}  // namespace tutti
