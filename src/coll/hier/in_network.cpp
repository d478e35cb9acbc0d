#include "coll/hier/in_network.hpp"

#include <bit>

#include "base/error.hpp"
#include "base/log.hpp"
#include "coll/hier/vectors.hpp"
#include "coll/select/hier_algorithms.hpp"

namespace tutti {
namespace {

constexpr std::uint64_t calls_per_bid = 256;
/// Up to this size, even a slow link to the aggregator carries all nodes' data in about the latency of a message.
constexpr std::size_t most_short_bytes = 256;
constexpr std::size_t race_bytes = 512 * kib;

/// A status that the leader broadcasts to its node after the data of each piece.
enum class PieceStatus : std::uint8_t { done, revoked };

/// Runs `step`, and aborts the job if it fails. Other nodes may have their result, or have fallen back to a schedule,
/// so if the error returned to the program, its next collective could be matched with their current one.
auto or_stop(auto step) {
  try {
    return step();
  } catch (const Error& error) {
    say(std::string(error.what()) + "; stopping the job");
    std::abort();
  }
}

Aggregator::Position position_in(const HierContext& context) {
  return {context.node_layout.leader_for(context.node, {}) == context.rank ? context.node : -1,
          context.node_layout.nodes()};
}

}  // namespace

void InNetwork::reset() {
  aggregator_->leave();
  context_.reset();
}

void InNetwork::bid(HierContext& context) {
  const double busyness = std::exchange(load_, 0) / std::chrono::duration<double>(Clock::now() - since_).count();
  auto words = std::bit_cast<std::array<std::uint64_t, 4>>(aggregator_->bid(position_in(context), busyness));
  maximize(context, words);
  auto all = std::bit_cast<Aggregator::Bid>(words);
  if (all.objects == 0 && !context_) {
    all.objects = aggregator_->join(position_in(context), all.ticket) ? 0 : 1;
    maximize(context, {&all.objects, 1});
    context_ = all.limits;
  }
  if (all.objects != 0) reset();
  since_ = Clock::now();
}

/// Times the aggregator against the schedules. A node's link carries a message once, not twice as in a ring, but the
/// aggregator's link carries every node's message.
void InNetwork::race(HierContext& context) {
  std::vector<std::byte> zeros(race_bytes);
  const Buffer buffer{zeros.data(), zeros.size()};
  const Reduction sum{find_reduce_kernel(Operator::sum, Element::u32, Simd::baseline), nullptr, 4, Order::any};
  const Call call{.send = {buffer}, .receive = {buffer}, .reduction = sum, .in_place = true};
  const WithoutStaging without_staging(context);
  std::array<std::uint64_t, 2> least_times = {UINT64_MAX, UINT64_MAX};
  // The first round opens connections.
  for (int round = 0; round < 4; ++round) {
    const Clock::time_point start = Clock::now();
    if (round % 2 == 1) run_vector(context, Collective::allreduce, call);
    if (round % 2 == 0 && !pass(context, Collective::allreduce, call)) return;
    auto time = static_cast<std::uint64_t>((Clock::now() - start).count());
    maximize(context, {&time, 1});
    least_times[round % 2] = std::min(least_times[round % 2], time);
  }
  beats_schedules_ = least_times[0] < least_times[1];
}

bool InNetwork::run(HierContext& context, Collective collective, const Call& call, bool is_native) {
  const std::size_t bytes = call.send.first.bytes;
  const bool needs_bandwidth = bytes > most_short_bytes && aggregator_->may_be_narrow();
  if (!aggregator_->takes(call.reduction, is_native || collective == Collective::barrier) ||
      (needs_bandwidth && beats_schedules_ == false))
    return false;
  if (++calls_ == 1) {
    since_ = Clock::now();
    return false;
  }
  load_ += load_of(bytes);
  if (std::has_single_bit(calls_) || calls_ % calls_per_bid == 0) bid(context);
  if (context_ && needs_bandwidth && !beats_schedules_) race(context);
  if (!context_ || (needs_bandwidth && beats_schedules_ == false) || !pass(context, collective, call)) return false;
  context.algorithm = in_network_algorithm.name;
  return true;
}

bool InNetwork::pass(HierContext& context, Collective collective, const Call& call) {
  const Buffer& input = call.send.first;
  const Aggregator::Position position = position_in(context);
  const int leader = context.node_layout.leader_for(context.node, {});
  const int root = context.node_layout.node_of(call.root);
  const bool wants_result = collective != Collective::reduce || root == context.node;
  const std::size_t unit_bytes = call.reduction.element_bytes;
  const Segmentation cut = context.cut(
      {input.bytes, round_down(context_->piece_bytes, unit_bytes), 3, unit_bytes, static_cast<int>(context_->pieces)});
  const std::size_t room_bytes = round_up(cut.piece_bytes + sizeof(PieceStatus), line_bytes);
  Scratch scratch(Scratch::Half::pipeline, (cut.lanes + 1) * room_bytes);
  std::byte* packed = scratch.take(room_bytes);
  std::byte* rooms = scratch.take(cut.lanes * room_bytes);

  for (std::size_t next = 0; next < cut.segments + cut.lanes; ++next) {
    std::byte* data = rooms + next % cut.lanes * room_bytes;
    if (next >= static_cast<std::size_t>(cut.lanes)) {
      const Span span = cut.span(next - cut.lanes);
      auto& piece_status = reinterpret_cast<PieceStatus&>(data[span.bytes]);
      if (position.member >= 0)
        piece_status = or_stop([&] { return aggregator_->finish() ? PieceStatus::done : PieceStatus::revoked; });
      const std::size_t skipped = wants_result ? 0 : span.bytes;
      context.bcast_on_node(data + skipped, span.bytes - skipped + sizeof piece_status, leader);
      if (piece_status == PieceStatus::revoked) {
        reset();
        return false;
      }
      call.receive.first.write_within(span, data);
      if (context.staging != nullptr) context.staging->offer(span.end());
    }
    if (next >= cut.segments) continue;
    const Span span = cut.span(next);
    if (context.staging != nullptr) context.staging->need(span.end());
    context.reduce_on_node(input.view(span.position, span.bytes, packed), data, span.bytes, call.reduction, leader);
    const Aggregator::Piece piece{collective, &call.reduction, {data, span.bytes},
                                  root,       next == 0,       next + 1 == cut.segments};
    if (position.member >= 0) or_stop([&] { aggregator_->start(piece); });
  }
  return true;
}

}  // namespace tutti
