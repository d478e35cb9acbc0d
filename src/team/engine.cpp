#include "team/engine.hpp"

#include <algorithm>
#include <functional>

#include "base/cpus.hpp"
#include "base/error.hpp"
#include "memory/handover.hpp"
#include "team/algorithms.hpp"

namespace tutti {

NodeSeat join_node(Bootstrap& node, const Settings& settings) {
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
  return seat;
}

Engine::Engine(Settings settings, const NodeSeat& seat, void (*poll_host)())
    : settings_(std::move(settings)),
      rings_(seat.arena, seat.rank, seat.size),
      waiting_{seat.crowded, poll_host},
      any_crowded_(seat.any_crowded),
      calls_(algorithm_table().size()) {
  copy_kernels = &find_copy_kernels(choose_simd(settings_.simd));
}

const Plan& Engine::plan(int ranks) {
  const Situation situation{ranks, any_crowded_};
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
