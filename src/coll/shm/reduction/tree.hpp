#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/reduction/reduce.hpp"

// Reduce and allreduce on a fan-in tree that follows the topology: each parent reduces its children's fragments with
// its own. An allreduce broadcasts the result down a fan-out tree. O(log P) steps and flags per rank, and the data
// leaves and enters each socket, NUMA domain and shared cache once. It wins with small blocks in wide teams. An
// operator that need not commute gets a tree in rank order.

namespace tutti {

template <Collective collective>
Task start_tree_reduction(Context& context, const Call& call) {
  if (call.reduction.order == Order::one_pass) co_return Result::declined;
  Channel& channel = context.channel;
  TreePeers& neighbours = context.neighbours;
  const Tree& tree = neighbours.with_radix(
      call.reduction.order == Order::any ? neighbours.inward : neighbours.inward_by_rank, context.knobs.radix);
  const int root = collective == Collective::reduce ? call.root : tree.first();
  const Tree::Family up = tree.family(root);
  const Tree::Family down = neighbours.outward.family(root);
  const Buffer& input = call.send.first;
  const FragmentDescriptor descriptor{
      input.bytes, static_cast<std::uint32_t>(context.piece_bytes(input.bytes, 1, call.reduction.element_bytes))};
  const std::size_t input_count = up.children.size() + 1;
  const std::size_t own =
      std::count_if(up.children.begin(), up.children.end(), [&](int child) { return tree.precedes(child); });

  for (std::uint32_t round = 0; span_of(descriptor, round).bytes > 0; ++round) {
    const Span span = span_of(descriptor, round);
    const std::uint32_t up_step = 2 * round;
    const std::uint32_t down_step = up_step + 1;
    if (input_count > 1) context.inputs[own] = context.view(input, span);
    for (std::size_t left = own, right = own; const int child : up.children) {
      const Header& header = co_await channel.header(child, up_step);
      if (header.descriptor != descriptor) co_return Result::truncated;
      context.inputs[tree.precedes(child) ? --left : ++right] = channel.payload(header, child);
    }

    if (up.parent == Tree::nobody && collective == Collective::reduce) {
      reduce_into_result(context, call, input_count, span, false);
    } else {
      std::byte* reduced = co_await channel.room(up.parent == Tree::nobody ? down_step : up_step, span.bytes);
      input_count > 1 ? call.reduction.apply(reduced, context.inputs.data(), input_count, span.bytes)
                      : context.stage(reduced, input, span);
      channel.publish(descriptor, up.parent == Tree::nobody ? down.children : channel.only(up.parent));
      if (up.parent == Tree::nobody) call.receive.first.write(span.position, reduced, span.bytes);
    }

    if (collective == Collective::allreduce && down.parent != Tree::nobody) {
      const Header& header = co_await channel.header(down.parent, down_step);
      const std::byte* result = channel.payload(header, down.parent);
      if (!down.children.empty()) {
        std::byte* payload = co_await channel.room(down_step, span.bytes);
        copy_bytes(payload, std::exchange(result, payload), span.bytes);
        channel.publish(descriptor, down.children);
      }
      call.receive.first.write(span.position, result, span.bytes);
    }
    channel.consumed(down_step);
  }
  co_return Result::ok;
}

inline Work tree_reduction_work(const Load& load) {
  const int radix = load.knobs.radix > 0 ? load.knobs.radix : usual_fan_in;
  const double depth = tree_depth(load.ranks, radix);
  const double children = std::min(depth * (radix - 1), load.ranks - 1);
  Work work{.one_way_bytes = children * load.bytes,
            .reduced_bytes = children * load.bytes,
            .hops = depth,
            .flags = children,
            .busy_ranks = load.ranks};
  if (load.collective == Collective::reduce) return work;
  // In an allreduce, a piece comes back down the tree before the next goes up.
  work.hops_per_piece = work.hops += tree_depth(load.ranks, usual_fan_out);
  work.one_way_bytes += 2 * load.bytes;
  return work;
}

template <Collective collective>
inline constexpr Algorithm tree_reduction = suspendable<start_tree_reduction<collective>>(
    "tree", "reduced up the tree of caches, NUMA domains and sockets",
    {.regroups = true, .used_knobs = {.piece = true, .radix = true}, .work = tree_reduction_work});

}  // namespace tutti
