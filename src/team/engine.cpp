#include "team/engine.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "base/cpus.hpp"
#include "base/error.hpp"
#include "memory/handover.hpp"
#include "team/algorithms.hpp"

namespace tutti {

NodeSeat join_node(Bootstrap& node, const Settings& settings, const OfferedHeap& heap) {
  const std::vector<CpuSet> cpus = node.allgather(allowed_cpus());
  struct Facts {
    std::size_t allowance_bytes;
    bool crowded;
  };
  // The quota may be this rank's alone, as in a container per rank; yielding then costs little.
  const bool crowded = is_crowded(cpus, node.rank()) || cpu_quota().value_or(node.size()) < node.size();
  NodeSeat seat{.rank = node.rank(), .size = node.size(), .crowded = crowded};
  std::size_t rings = settings.arena_bytes / sizeof(Ring);
  for (const Facts& facts : node.allgather(Facts{segment_allowance_bytes(), crowded})) {
    rings = std::min(rings, facts.allowance_bytes / node.size() / sizeof(Ring));
    seat.any_crowded |= facts.crowded;
  }
  if (rings == 0) throw Error("this process's limits leave no room for shared memory; raise `ulimit -v` or `-f`");
  seat.arena = std::make_shared<Segment>(share_segment(node, rings * node.size() * sizeof(Ring)));
  seat.places = place_ranks(node, cpus);
  seat.peers = std::make_shared<Peers>(meet_peers(node, heap, settings.cma));
  return seat;
}

Engine::Engine(Settings settings, const NodeSeat& seat, void (*poll_host)())
    : settings_(std::move(settings)),
      rings_(seat.arena, seat.rank, seat.size),
      waiting_{seat.crowded, poll_host},
      seat_(seat),
      calls_(algorithm_table().size()) {
  copy_kernels = &find_copy_kernels(choose_simd(settings_.simd));
}

Surroundings Engine::surroundings_of(std::span<Ring* const> team) const {
  Surroundings surroundings{.visible_heap = seat_.peers->visible_heap, .crowded = seat_.any_crowded};
  for (const Ring* ring : team) {
    surroundings.places.push_back(seat_.places[rings_.owner_of(ring)]);
    surroundings.peers.push_back(seat_.peers->memory[rings_.owner_of(ring)]);
  }
  return surroundings;
}

Situation Engine::situation_in(const Surroundings& team) const {
  std::set<decltype(Place::domains)> domains;
  for (const Place& place : team.places) domains.insert(place.domains);
  return {.ranks = static_cast<int>(team.places.size()),
          .crowded = team.crowded,
          .domains = static_cast<int>(domains.size()),
          .cache_bytes = std::ranges::min(team.places, {}, &Place::cache_bytes).cache_bytes,
          .heaps = seat_.peers->share_heaps,
          .all_in_heap = seat_.peers->share_heaps && settings_.shared_heap,
          .cma = seat_.peers->allow_cma};
}

const Plan& Engine::plan(const Situation& situation) {
  const std::scoped_lock lock(mutex_);
  return plans_.try_emplace(situation, settings_, situation).first->second;
}

std::vector<std::uint64_t> Engine::calls() {
  const std::scoped_lock lock(mutex_);
  return calls_;
}

void Engine::add_calls(std::span<const std::uint64_t> calls) {
  const std::scoped_lock lock(mutex_);
  std::transform(calls.begin(), calls.end(), calls_.begin(), calls_.begin(), std::plus{});
}

}  // namespace tutti
