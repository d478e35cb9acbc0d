#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/fragment.hpp"

// Bcast down the outward tree. A leader copies each piece from its parent's staging buffer into its own, where its
// domain reads it, so the payload enters each socket, NUMA domain and cache once. O(log P) copies in a pipeline. It
// wins over `flag` and `staged` when many ranks would fetch the same cache lines across a domain's boundary.

namespace tutti {

inline Task start_tree_bcast(Context& context, const Call& call) {
  Channel& channel = context.channel;
  const Tree::Family family =
      context.neighbours.with_radix(context.neighbours.outward, context.knobs.radix).family(call.root);
  if (family.parent == Tree::nobody) {
    const Outbox outbox(context, call, family.children, Collective::bcast);
    for (std::uint32_t step = 0; outbox.has(step); ++step) {
      std::byte* payload = co_await outbox.room(step);
      outbox.post(payload, step);
    }
    co_return Result::ok;
  }
  Result status = Result::ok;
  for (std::uint32_t step = 0;; ++step) {
    const Header& header = co_await channel.header(family.parent, step);
    Piece piece = open_header(channel, header, family.parent, step);
    if (!family.children.empty()) {
      std::byte* payload = co_await channel.room(step, piece.bytes);
      copy_bytes(payload, std::exchange(piece.data, payload), piece.bytes);
      channel.publish(header.descriptor, family.children);
    }
    piece.store(call.receive.first);
    check_length(status, Collective::bcast, piece.total_bytes, call.receive.first.bytes);
    if (piece.is_last()) co_return status;
    channel.consumed(step);
  }
}

inline Work tree_bcast_work(const Load& load) {
  const int radix = load.knobs.radix > 0 ? load.knobs.radix : usual_fan_out;
  const double depth = tree_depth(load.ranks, radix);
  return {
      .one_way_bytes = load.bytes, .copied_bytes = depth > 1 ? load.bytes : 0, .hops = depth, .busy_ranks = load.ranks};
}

inline constexpr Algorithm tree_bcast =
    suspendable<start_tree_bcast>("tree", "a pipeline that enters each socket, NUMA domain and cache once",
                                  {.used_knobs = {.piece = true, .radix = true}, .work = tree_bcast_work});

}  // namespace tutti
