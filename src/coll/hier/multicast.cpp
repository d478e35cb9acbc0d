#include "coll/hier/multicast.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/random_key.hpp"
#include "coll/hier/gpu_slices.hpp"
#include "coll/hier/vectors.hpp"
#include "coll/select/hier_algorithms.hpp"

namespace tutti {
namespace {

/// Below this size, the receivers' acknowledgements cost more than a tree's further copies.
constexpr std::size_t least_multicast_bytes = 16 * kib;
constexpr std::size_t blocks_per_segment = 2;

void say_once(const std::string& cause) {
  static std::atomic<bool> has_spoken = false;
  if (!has_spoken.exchange(true)) say(cause + "; broadcasting without multicast");
}

}  // namespace

bool Multicast::suits(const NodeLayout& node_layout, std::size_t bytes) {
  return bytes >= least_multicast_bytes && node_layout.nodes() > 2 && node_layout.nodes() <= PacketHead::most_members;
}

void Multicast::reset() {
  multicast_sender_.reset();
  if (state_ == State::working) state_ = State::untried;
}

bool Multicast::form(HierContext& context) {
  std::vector<int> leaders(context.node_layout.nodes());
  for (int node = 0; node < context.node_layout.nodes(); ++node)
    leaders[node] = context.node_layout.leader_for(node, {});
  std::uint64_t key = context.rank == 0 ? random_key() : 0;
  maximize(context, {&key, 1});

  // The complement of a maximum is the minimum of the complements.
  std::array<std::uint64_t, 3> facts{};
  auto& [first_at_fault, packet_complement, buffer_complement] = facts;
  const std::uint64_t seniority = context.node_layout.size() - context.rank;
  std::unique_ptr<Datagrams> group;
  std::string fault;
  try {
    if (context.rank == leaders[context.node]) group = joiner_(key);
    if (group) facts = {0, ~group->packet_bytes(), ~group->buffer_bytes()};
  } catch (const Error& error) {
    fault = error.what();
    first_at_fault = seniority;
  }
  maximize(context, facts);
  if (first_at_fault == seniority) say_once(fault);
  if (first_at_fault != 0) return false;

  if (group)
    multicast_sender_.emplace(std::move(group), context.executor,
                              MulticastSender::Terms{key, ~packet_complement, ~buffer_complement, leaders},
                              context.node);
  std::array<std::uint64_t, 2> outcome = {multicast_sender_ && !multicast_sender_->probe() ? 1U : 0U,
                                          multicast_sender_ ? multicast_sender_->block_bytes() : 0};
  maximize(context, outcome);
  segment_bytes_ = blocks_per_segment * outcome[1];
  if (outcome[0] == 0) return true;
  multicast_sender_.reset();
  if (context.rank == 0)
    say_once("multicast does not pass between all nodes; check `multicast_interface` and the firewall");
  return false;
}

bool Multicast::run(HierContext& context, const Call& call, NodeGpus* gpus) {
  if (state_ == State::untried) state_ = form(context) ? State::working : State::failed;
  if (state_ == State::failed) return false;
  context.algorithm = multicast_algorithm.name;
  const int sender = context.node_layout.node_of(call.root);
  const auto between = [&](std::span<std::byte> segment) {
    sender == context.node ? multicast_sender_->write(segment) : multicast_sender_->read(sender, segment);
  };
  gpus != nullptr ? stream_bcast_on_gpus(context, call, *gpus, segment_bytes_, between)
                  : stream_bcast(context, call, segment_bytes_, between);
  if (multicast_sender_) multicast_sender_->end();
  return true;
}

}  // namespace tutti
