#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/reduction/reduce.hpp"

// Reduce and allreduce with every rank as the leader of a share of the vector. Within a cache domain, leader j reduces
// share j of the members' inputs; the leaders of a share in neighbouring domains divide it again, and so on up to the
// whole team. The results are gathered back down the same levels. Two steps per level and O(log P) flags per rank; a
// rank reads about 2n bytes, and n leave and n enter each domain. It wins with medium and large blocks in wide teams.
// An operator that need not commute gets groups of consecutive ranks.
//
// This applies to a node's domains the partitioning of Bayatpour, Chakraborty, Subramoni, Lu and Panda, "Scalable
// Reduction Collectives with Data Partitioning-based Multi-Leader Design", SC, 2017.

namespace tutti {

/// One round: a range of the vector that goes up and down the levels. `context.inputs` points to each rank's share.
class SharedRound {
 public:
  SharedRound(Context& context, const Call& call, Span span)
      : context_(context), call_(call), bytes_(span.bytes), unit_(cutting_unit(call.reduction)) {}

  Span span_of_share(const Share& share) const {
    const std::size_t start = cut(share.index, share.count);
    return {start, cut(share.index + 1, share.count) - start};
  }

  /// Going up: reduces this rank's share in the level's group from the shares held in the group's subgroups (`parts`).
  void reduce(const Shares::Level& level, std::byte* out) const {
    const Span own = span_of_share(level.in_group);
    std::size_t next[Shares::width] = {};
    const void* inputs[Shares::width];
    for (std::size_t position = own.position; position < own.end();) {
      std::size_t end = own.end();
      for (std::size_t part = 0; part < level.below.size(); ++part) {
        while (span_of_share(level.below[part][next[part]]).end() <= position) ++next[part];
        const Share& share = level.below[part][next[part]];
        inputs[part] = at(share, position);
        end = std::min(end, span_of_share(share).end());
      }
      call_.reduction.apply(out + (position - own.position), inputs, level.below.size(), end - position);
      position = end;
    }
  }

  /// Going down: gathers this rank's share in its subgroup from the group's shares, into `out` at `position`.
  void collect(const Shares::Level& level, const Buffer& out, std::size_t position) const {
    const Span own = span_of_share(level.in_part);
    for (const Share& share : level.above) {
      const std::size_t start = std::max(span_of_share(share).position, own.position);
      const std::size_t end = std::min(span_of_share(share).end(), own.end());
      if (start < end) out.write(position + start - own.position, at(share, start), end - start);
    }
  }

 private:
  std::size_t cut(int index, int count) const {
    return std::min(divide_up(bytes_, unit_) * index / count * unit_, bytes_);
  }
  const std::byte* at(const Share& share, std::size_t position) const {
    return shifted(context_.inputs[share.rank], position - span_of_share(share).position);
  }

  Context& context_;
  const Call& call_;
  std::size_t bytes_;
  std::size_t unit_;
};

template <Collective collective>
Task start_multileader_reduction(Context& context, const Call& call) {
  if (call.reduction.order == Order::one_pass) co_return Result::declined;
  Channel& channel = context.channel;
  const bool keeps_order = call.reduction.order == Order::ranks;
  const Shares& shares = keeps_order ? context.neighbours.shares_by_rank() : context.neighbours.shares;
  const auto& levels = shares.levels();
  const std::uint32_t height = shares.height();
  const int root_position = keeps_order ? call.root : context.neighbours.by_place.position_of(call.root);
  const FragmentDescriptor descriptor{
      call.send.first.bytes,
      static_cast<std::uint32_t>(context.piece_bytes(Context::any_length, 1, call.reduction.element_bytes))};

  for (std::uint32_t index = 0; span_of(descriptor, index).bytes > 0; ++index) {
    const Span span = span_of(descriptor, index);
    const SharedRound round(context, call, span);
    // A rank with fewer levels than others skips the round's first and last steps.
    std::uint32_t step = (2 * index + 1) * height - levels.size();
    std::byte* own = co_await channel.room(step, span.bytes);
    context.stage(own, call.send.first, span);

    for (const Shares::Level& level : levels) {
      channel.publish(descriptor, level.above_ranks);
      context.inputs[channel.rank()] = own;
      for (const int peer : level.below_ranks) {
        const Header& header = co_await channel.header(peer, step);
        if (header.descriptor != descriptor) co_return Result::truncated;
        context.inputs[peer] = channel.payload(header, peer);
      }
      own = co_await channel.room(step + 1, round.span_of_share(level.in_group).bytes);
      round.reduce(level, own);
      channel.consumed(step++);
    }
    for (std::size_t i = levels.size(); i-- > 0;) {
      const Shares::Level& level = levels[i];
      channel.publish(descriptor, level.below_ranks);
      if (collective == Collective::reduce && !level.part.holds(root_position)) break;
      context.inputs[channel.rank()] = own;
      for (const int peer : level.above_ranks) {
        const Header& header = co_await channel.header(peer, step);
        context.inputs[peer] = channel.payload(header, peer);
      }
      if (i > 0) own = co_await channel.room(step + 1, round.span_of_share(level.in_part).bytes);
      i > 0 ? round.collect(level, {own}, 0) : round.collect(level, call.receive.first, span.position);
      channel.consumed(step++);
    }
    channel.consumed((2 * index + 2) * height - 1);
  }
  co_return Result::ok;
}

inline Work multileader_work(const Load& load) {
  const double depth = tree_depth(load.ranks, Shares::width);
  const double others_bytes = load.bytes - load.bytes / load.ranks;
  return {.both_ways_bytes = 2 * others_bytes,
          .copied_bytes = 2 * load.bytes / load.ranks,
          .reduced_bytes = others_bytes,
          .hops = 2 * depth,
          .flags = 2 * depth * (std::min<double>(load.ranks, Shares::width) - 1),
          .busy_ranks = load.ranks};
}

template <Collective collective>
inline constexpr Algorithm multileader_reduction = suspendable<start_multileader_reduction<collective>>(
    "multileader", "each rank leads a share, within its domain and then across domains",
    {.regroups = true, .used_knobs = {.piece = true}, .work = multileader_work});

}  // namespace tutti
