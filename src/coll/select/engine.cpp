#include "coll/select/engine.hpp"

#include <algorithm>
#include <functional>
#include <set>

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
  // The first and the last in their order differ on the outermost level on which any do.
  const auto& first = *domains.begin();
  const auto tier = static_cast<Tier>(first.end() - std::ranges::mismatch(first, *domains.rbegin()).in1);
  return {.ranks = static_cast<int>(places.size()),
          .crowded = conditions.crowded,
          .domains = static_cast<int>(domains.size()),
          .tier = conditions.crowded ? Tier::crowded : tier,
          .cache_bytes = std::ranges::min(places, {}, &Place::cache_bytes).cache_bytes,
          .heaps = conditions.heaps,
          .all_in_heap = conditions.heaps && settings.shared_heap,
          .cma = conditions.cma};
}

Engine::Engine(Settings settings, const NodeSeat& seat, void (*poll_host)(), Tuning tuning)
    : settings_(std::move(settings)),
      tuning_(std::move(tuning)),
      rings_(seat.arena, seat.rank, seat.size),
      channel_options_{{seat.yields, poll_host}, seat.lines_migrate, seat.reports_mismatches},
      seat_(seat),
      commons_(seat.heap, seat.peers),
      anchors_(commons_),
      calls_(algorithm_table().size()) {
  const Simd simd = choose_simd(settings_.simd);
  copy_kernels = seat.lines_migrate ? &with_string_copies(simd) : &find_copy_kernels(simd);
}

std::unique_ptr<Outfit> Engine::take_spare(std::span<Ring* const> rings, std::uint64_t first_call) {
  const auto is_owner = [&](int member, const Ring* ring) { return rings_.owner_of(ring) == member; };
  const auto fits = [&](const std::unique_ptr<Outfit>& spare) {
    return spare->context.channel.call() < first_call &&
           std::equal(spare->members.begin(), spare->members.end(), rings.begin(), rings.end(), is_owner);
  };
  const std::scoped_lock lock(mutex_);
  const auto found = std::find_if(spares_.rbegin(), spares_.rend(), fits);
  if (found == spares_.rend()) return nullptr;
  std::unique_ptr<Outfit> spare = std::move(*found);
  spares_.erase(std::next(found).base());
  return spare;
}

void Engine::put_away(std::unique_ptr<Outfit> outfit) {
  const std::scoped_lock lock(mutex_);
  if (spares_.size() == most_spares) {
    add_to(calls_, spares_.front()->calls);
    spares_.erase(spares_.begin());
  }
  spares_.push_back(std::move(outfit));
}

std::unique_ptr<Outfit> Engine::outfit(std::span<Ring* const> rings, std::uint64_t first_call, Conditions conditions) {
  if (std::unique_ptr<Outfit> spare = take_spare(rings, first_call)) {
    spare->context.channel.renew(rings, first_call);
    spare->context.cma_refused = false;  // other ranks may have had no spare
    return spare;
  }
  std::vector<int> members;
  Surroundings surroundings{.visible_heap = seat_.peers->visible_heap, .crowded = conditions.crowded};
  for (const Ring* ring : rings) {
    const int member = members.emplace_back(rings_.owner_of(ring));
    surroundings.places.push_back(seat_.places[member]);
    surroundings.peers.push_back(seat_.peers->memory[member]);
  }
  const Situation situation = situation_of(surroundings.places, conditions, settings_);
  surroundings.wide = situation.is_wide();
  const auto rank = static_cast<int>(std::find(members.begin(), members.end(), seat_.rank) - members.begin());
  return std::unique_ptr<Outfit>(  // NOLINT(modernize-make-unique): a context cannot move
      new Outfit{std::move(members), situation, plan(situation),
                 Context(Channel(rank, rings, first_call, channel_options_), settings_, std::move(surroundings)),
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
