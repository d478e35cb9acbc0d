#include "coll/hier/multicast.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/random_key.hpp"
#include "coll/hier/vectors.hpp"
#include "coll/select/hier_algorithms.hpp"

namespace tutti {
namespace {

/// Below this the reports cost more than a tree's further copies.
constexpr std::size_t least_multicast_bytes = 16 * kib;
constexpr std::size_t blocks_per_segment = 2;

void say_once(const std::string& cause) {
  static std::atomic<bool> has_spoken = false;
  if (!has_spoken.exchange(true)) say(cause + "; broadcasting without multicast");
}

}  // namespace

bool Multicast::suits(const Lineup& lineup, std::size_t bytes) {
  return bytes >= least_multicast_bytes && lineup.nodes() > 2 && lineup.nodes() <= PacketHead::most_members;
}

void Multicast::reset() {
  caster_.reset();
  if (state_ == State::working) state_ = State::untried;
}

bool Multicast::form(Play& play) {
  std::vector<int> leaders(play.lineup.nodes());
  for (int node = 0; node < play.lineup.nodes(); ++node) leaders[node] = play.lineup.speaker(node, {});
  std::uint64_t key = play.rank == 0 ? random_key() : 0;
  maximize(play, {&key, 1});

  // The complement of a maximum is the minimum of the complements.
  std::array<std::uint64_t, 3> facts{};
  auto& [first_at_fault, packet_complement, buffer_complement] = facts;
  const std::uint64_t seniority = play.lineup.size() - play.rank;
  std::unique_ptr<Datagrams> group;
  std::string fault;
  try {
    if (play.rank == leaders[play.node]) group = joiner_(key);
    if (group) facts = {0, ~group->packet_bytes(), ~group->buffer_bytes()};
  } catch (const Error& error) {
    fault = error.what();
    first_at_fault = seniority;
  }
  maximize(play, facts);
  if (first_at_fault == seniority) say_once(fault);
  if (first_at_fault != 0) return false;

  if (group)
    caster_.emplace(std::move(group), play.executor,
                    Caster::Terms{key, ~packet_complement, ~buffer_complement, leaders}, play.node);
  std::array<std::uint64_t, 2> outcome = {caster_ && !caster_->probe() ? 1U : 0U, caster_ ? caster_->block_bytes() : 0};
  maximize(play, outcome);
  segment_bytes_ = blocks_per_segment * outcome[1];
  if (outcome[0] == 0) return true;
  caster_.reset();
  if (play.rank == 0)
    say_once("multicast does not pass between all nodes; check `multicast_interface` and the firewall");
  return false;
}

bool Multicast::run(Play& play, const Call& call) {
  if (state_ == State::untried) state_ = form(play) ? State::working : State::failed;
  if (state_ == State::failed) return false;
  play.way = multicast_way.name;
  const int sender = play.lineup.node_of(call.root);
  stream_bcast(play, call, segment_bytes_, [&](std::span<std::byte> segment) {
    sender == play.node ? caster_->write(segment) : caster_->read(sender, segment);
  });
  if (caster_) caster_->end();
  return true;
}

}  // namespace tutti
