#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/transfer/moves.hpp"

// Bcast, gather, scatter, allgather and alltoall, with their `v` and `w` forms, by the kernel's copies between
// processes (cross-memory attach, CMA). Each block is copied once, at the price of pinning its pages. Pinning takes a
// lock in the target, so only a few ranks access a root at a time, and in the other collectives each rank starts at a
// different peer. Whether one such copy beats two through the cache depends on the machine, so by default this
// algorithm has to win a Race.
//
// It declines unless all buffers are contiguous. If the kernel refuses any rank, all decline, now and from then on; no
// input has been changed, so the next algorithm can start over.

namespace tutti {

inline constexpr std::size_t cma_width = 16;

constexpr std::size_t throttle_of(const Knobs& knobs) { return knobs.throttle > 0 ? knobs.throttle : cma_width; }

/// Waits until the rank `ahead` has made its copies.
struct Turn {
  Channel& channel;
  int ahead;
  bool ready() const { return channel.watch(ahead).turn.is(channel.sequence(0)); }
  void result() const {}
};

struct KernelMover {
  Context& context;
  bool refused = false;

  Exposed buffers(int peer) const { return {context.channel, peer, 0}; }
  void pull(int peer, std::byte* to, const std::byte* from, std::size_t bytes) {
    refused = refused || !context.peers[peer].read(to, from, bytes);
  }
  void push(int peer, std::byte* to, const std::byte* from, std::size_t bytes) {
    refused = refused || !context.peers[peer].write(to, from, bytes);
  }
};

template <Collective collective>
Task start_cma_transfer(Context& context, const Call& call) {
  Channel& channel = context.channel;
  if (context.cma_refused) co_return Result::declined;
  const Vote::Answers answers = expose(context, call, Question::cma, can_move<collective>(call));
  OwnBlock own(context, call, collective, answers.unanimous && route_of<collective>(channel, call.root).keeps);
  const bool agreed = co_await own.while_waiting(answers);
  if (!agreed) co_return Result::declined;

  const bool queues = flows_one_way(collective) && channel.rank() != call.root;
  if (const std::size_t width = throttle_of(context.knobs);
      queues && channel.place(call.root, channel.rank()) >= width) {
    co_await Turn{channel, static_cast<int>((channel.rank() + channel.size() - width) % channel.size())};
  }
  KernelMover mover{context};
  const Result status = make_moves<collective>(channel, call, mover);
  if (queues) channel.own_segment().turn.raise(channel.sequence(0), false);

  context.cma_refused = co_await own.while_waiting(context.barrier.pass(mover.refused));
  if (context.cma_refused) co_return Result::declined;
  own.finish();
  co_return own.fits() ? status : Result::truncated;
}

inline Work cma_work(const Load& load) {
  Work work = single_copy_work<Term::cma>(load);
  if (!has_root(load.collective)) return work;
  const std::size_t others = static_cast<std::size_t>(load.ranks) - 1;
  work.hops = static_cast<double>(divide_up(others, throttle_of(load.knobs)));
  work.one_way_bytes *= work.hops;
  work.busy_ranks = static_cast<double>(std::min(others, throttle_of(load.knobs)) + 1);
  return work;
}

template <Collective collective>
inline constexpr Algorithm cma_transfer = suspendable<start_cma_transfer<collective>>(
    "cma", "one copy by the kernel, a few ranks at a time",
    {.needs = Needs::cma, .used_knobs = {.throttle = has_root(collective)}, .work = cma_work});

}  // namespace tutti
