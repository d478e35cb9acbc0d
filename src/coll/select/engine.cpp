#include "coll/select/engine.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include "base/cpus.hpp"

#include "base/assert.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/select/tuned.hpp"

namespace tutti {
namespace {

constexpr std::size_t most_spares = 16;

void add_to(std::vector<std::uint64_t>& sums, std::span<const std::uint64_t> more) {
  std::transform(more.begin(), more.end(), sums.begin(), sums.begin(), std::plus{});
}

}  // namespace

Situation situation_of(std::span<const Place> places, Conditions conditions, const Settings& settings) {
  std::set<decltype(Place::domains)> domains;
  for (const Place& place : places) domains.insert(place.domains);
  // In sorted order, the first and the last place differ on the outermost level on which any two places do.
  const auto& first = *domains.begin();
  const auto tier = static_cast<Tier>(first.end() - std::ranges::mismatch(first, *domains.rbegin()).in1);
  return {.ranks = narrow<int>(places.size()),
          .oversubscribed = conditions.oversubscribed,
          .domains = narrow<int>(domains.size()),
          .tier = conditions.oversubscribed ? Tier::oversubscribed : tier,
          .cache_bytes = std::ranges::min(places, {}, &Place::cache_bytes).cache_bytes,
          .heaps = conditions.heaps,
          .all_in_heap = conditions.heaps && settings.shared_heap,
          .cma = conditions.cma};
}

Engine::Engine(Settings settings, const NodePosition& position, void (*poll_mpi)(), Tuning tuning)
    : settings_(std::move(settings)),
      tuning_(std::move(tuning)),
      segments_(position.arena.get(), position.rank),
      staging_pool_(position.arena.get(), position.rank),
      channel_options_{{position.yields, poll_mpi}, position.lines_migrate, position.reports_mismatches},
      position_(position),
      shared_heaps_(position.heap, position.peers),
      control_blocks_(shared_heaps_, position.has_buffers_in_heap),
      calls_(algorithm_table().size()) {
  use_copy_kernels(choose_simd(settings_.simd), has_fast_string_copies());
}

std::unique_ptr<TeamState> Engine::take_spare(std::span<const ArenaIndex> segments, std::uint64_t first_call) {
  const auto is_owner = [&](int member, const ArenaIndex segment) { return arena().owner_of(segment) == member; };
  const auto fits = [&](const std::unique_ptr<TeamState>& spare) {
    return spare->context.channel.call() < first_call &&
           std::equal(spare->members.begin(), spare->members.end(), segments.begin(), segments.end(), is_owner);
  };
  const std::scoped_lock lock(mutex_);
  const auto found = std::find_if(spares_.rbegin(), spares_.rend(), fits);
  if (found == spares_.rend()) return nullptr;
  std::unique_ptr<TeamState> spare = std::move(*found);
  spares_.erase(std::next(found).base());
  return spare;
}

void Engine::put_away(std::unique_ptr<TeamState> team_state) {
  team_state->context.channel.end();
  const std::scoped_lock lock(mutex_);
  if (spares_.size() == most_spares) {
    add_to(calls_, spares_.front()->calls);
    spares_.erase(spares_.begin());
  }
  spares_.push_back(std::move(team_state));
}

std::unique_ptr<TeamState> Engine::team_state(std::span<const ArenaIndex> segments, std::uint64_t first_call,
                                              Conditions conditions) {
  if (std::unique_ptr<TeamState> spare = take_spare(segments, first_call)) {
    spare->context.channel.renew(segments, first_call);
    spare->context.cma_refused = false;  // other ranks may have built a new state
    return spare;
  }
  std::vector<int> members;
  TeamTopology topology{.visible_heap = position_.peers->visible_heap, .oversubscribed = conditions.oversubscribed};
  for (const ArenaIndex segment : segments) {
    const int member = members.emplace_back(arena().owner_of(segment));
    topology.places.push_back(position_.places[member]);
    topology.peers.push_back(position_.peers->memory[member]);
  }
  const Situation situation = situation_of(topology.places, conditions, settings_);
  topology.wide = situation.is_wide();
  const auto rank = narrow<int>(std::find(members.begin(), members.end(), position_.rank) - members.begin());
  return std::unique_ptr<TeamState>(  // NOLINT(modernize-make-unique): a context cannot move
      new TeamState{
          std::move(members), situation, plan(situation),
          Context(rank, staging_pool_, segments, first_call, channel_options_, settings_, std::move(topology)),
          std::vector<std::uint64_t>(calls_.size())});
}

const Plan& Engine::plan(const Situation& situation) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = plans_.find(situation); known != plans_.end()) return known->second;
  return plans_.try_emplace(situation, settings_, situation, tuned_rules(tuning_, settings_, situation)).first->second;
}

std::vector<std::uint64_t> Engine::calls() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::uint64_t> calls = calls_;
  for (const auto& spare : spares_) add_to(calls, spare->calls);
  return calls;
}

void Engine::add_calls(std::span<const std::uint64_t> calls) {
  const std::scoped_lock lock(mutex_);
  add_to(calls_, calls);
}

}  // namespace tutti
