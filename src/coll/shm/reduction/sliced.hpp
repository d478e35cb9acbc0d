#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/pace.hpp"
#include "coll/shm/reduction/reduce.hpp"

// Reduce and allreduce of large blocks. The vector is cut into P slices; rank j reduces slice j of all inputs and posts
// the result for those who need it. Two steps per piece, and a rank reads about 2n bytes however many ranks there are,
// so it wins over `staged` from three ranks on, once the block is large enough to pay for the second step.

namespace tutti {

/// Cuts a vector into rounds, and each round into a slice per rank.
class Slicing {
 public:
  Slicing(const Context& context, const Call& call)
      : total_bytes_(call.send.first.bytes), ranks_(context.channel.size()) {
    const std::size_t unit = call.reduction.element_bytes;
    const std::size_t even_share = round_up(divide_up(total_bytes_, ranks_), cutting_unit(call.reduction));
    slice_bytes_ = std::min(even_share, context.piece_bytes(Context::any_length, ranks_ - 1, unit));
  }

  std::size_t slice_bytes() const { return slice_bytes_; }
  bool has(std::size_t round) const { return round * ranks_ * slice_bytes_ < total_bytes_; }
  Span slice(std::size_t round, int rank) const {
    return Span::piece(round * ranks_ + rank, slice_bytes_, total_bytes_);
  }

 private:
  std::size_t total_bytes_;
  std::size_t ranks_;
  std::size_t slice_bytes_;
};

template <Collective collective, Pace pace>
Task start_sliced_reduction(Context& context, const Call& call) {
  Channel& channel = context.channel;
  const int me = channel.rank();
  const Route route = route_of<collective>(channel, call.root);  // of the reduced slices
  const Buffer& input = call.send.first;
  const Buffer& result = call.receive.first;
  const Slicing slicing(context, call);
  const std::size_t stride = slicing.slice_bytes();
  const FragmentDescriptor descriptor{.total_bytes = input.bytes, .piece_bytes = static_cast<std::uint32_t>(stride)};

  for (std::uint32_t round = 0; slicing.has(round); ++round) {
    const std::uint32_t scatter_step = 2 * round;
    const std::uint32_t gather_step = scatter_step + 1;
    std::byte* slices = co_await channel.room(scatter_step, stride * channel.others().size());
    for (const int peer : channel.others()) {
      context.stage(slices + channel.place(me, peer) * stride, input, slicing.slice(round, peer));
    }
    channel.publish(descriptor, channel.others());
    co_await all_posted<pace>(context, scatter_step, false);

    const Span mine = slicing.slice(round, me);
    add_own_input(context, input, mine);
    for (const int peer : channel.others()) {
      const Header& header = co_await paced_header<pace>(channel, peer, scatter_step);
      if (header.descriptor != descriptor) co_return Result::truncated;
      context.inputs[peer] = channel.payload(header, peer) + channel.place(peer, me) * stride;
    }
    std::byte* reduced = co_await channel.room(gather_step, mine.bytes);
    if (mine.bytes > 0) call.reduction.apply(reduced, context.inputs.data(), channel.size(), mine.bytes);
    channel.publish(descriptor, route.readers);
    co_await all_posted<pace>(context, gather_step, false);

    if (route.keeps) result.write(mine.position, reduced, mine.bytes);
    for (const int peer : route.sources) {
      const Span slice = slicing.slice(round, peer);
      if (slice.bytes == 0) continue;
      const Header& header = co_await paced_header<pace>(channel, peer, gather_step);
      result.write(slice.position, channel.payload(header, peer), slice.bytes);
    }
    channel.consumed(gather_step);
  }
  co_return Result::ok;
}

inline Work sliced_work(const Load& load) {
  const double others_bytes = load.bytes - load.bytes / load.ranks;
  const bool is_shared = load.collective == Collective::allreduce;
  return {.one_way_bytes = is_shared ? 0 : others_bytes,
          .both_ways_bytes = is_shared ? 2 * others_bytes : others_bytes,
          .copied_bytes = load.bytes / load.ranks,
          .reduced_bytes = others_bytes,
          .hops = 2,
          .flags = 2 * (load.ranks - 1),
          .busy_ranks = load.ranks};
}

template <Collective collective>
inline constexpr Algorithm sliced_reduction = suspendable<start_sliced_reduction<collective, Pace::free>>(
    "sliced", "each rank reduces one slice of all inputs and shares it",
    {.opens_with_header = true, .used_knobs = {.piece = true}, .work = sliced_work});

template <Collective collective>
inline constexpr Algorithm gated_sliced_reduction = suspendable<start_sliced_reduction<collective, Pace::gated>>(
    "gated", "sliced, with a tree barrier in place of P flags",
    {.used_knobs = {.piece = true}, .work = gated_work<sliced_work>});

}  // namespace tutti
