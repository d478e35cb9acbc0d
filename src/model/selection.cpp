#include "model/selection.hpp"

#include <algorithm>
#include <cmath>

namespace tutti {
namespace {

using C = Collective;
using Rules = std::vector<Rule>;

/// From this size on, a saved copy outweighs a second synchronisation of all ranks. On an oversubscribed node that
/// takes a pass through the run queue, and a root that stages need not wait for the others at all.
std::size_t direct_bytes(C collective, const Situation& situation) {
  if (!situation.oversubscribed) return 4 * kib;
  return has_root(collective) || collective == C::scan || collective == C::exscan ? 64 * kib : 16 * kib;
}

/// Adds the single-copy algorithms, which depend on where each rank's buffers are.
void add_single_copies(Rules& rules, C collective, const Situation& situation, bool moves) {
  // A broadcast saves only one copy in P, and while the message fits in the staging buffer its root waits for nobody.
  const std::size_t floor = collective == C::bcast ? 512 * kib : 0;
  // Yet a single copy pays at any size if the buffers are sure to be in the heap, and the readers run beside the root.
  const bool pays_early = situation.all_in_heap && !situation.oversubscribed;
  const std::size_t least = std::max(pays_early ? 0 : floor, direct_bytes(collective, situation));
  // A wide team has to pass a barrier just to learn that its buffers are not in the heap.
  const bool is_unlikely = situation.is_wide() && !situation.all_in_heap;
  if (situation.heaps)
    rules.push_back({.algorithm = "direct", .min_bytes = is_unlikely ? 64 * kib : least, .on_trial = true});
  if (situation.cma && moves)
    rules.push_back({.algorithm = "cma", .min_bytes = std::max(floor, 32 * kib), .on_trial = true});
}

Rules reduction_rules(C collective, const Situation& situation) {
  // A leader's share must fill some cache lines. `tree` and `multileader` regroup sums, so no rule may depend on where
  // buffers are. The last rule is for the operands that those decline.
  if (situation.is_wide()) return {{"tree", 4 * kib}, {"multileader"}, {"gated"}};

  // Slicing saves a rank from reading P - 1 whole inputs, and costs it a second wait for all others. Slicing a reduce
  // spreads the root's work but adds to the total, which is all that counts on an oversubscribed node.
  const int ranks = situation.ranks;
  const bool slices = collective == C::allreduce ? ranks > 2 : ranks > 3 && !situation.oversubscribed;
  const std::size_t unsliced = slices ? (situation.oversubscribed ? 32 * kib : 8 * kib) / (ranks - 2) : SIZE_MAX;
  Rules rules = {{"flag", unsliced}};
  add_single_copies(rules, collective, situation, false);
  rules.insert(rules.end(), {{"staged", unsliced}, {"sliced"}});
  return rules;
}

/// Morton order pays while blocks share cache lines or pages, or a source is read again while it is still cached.
std::size_t morton_bytes(C collective, const Situation& situation) {
  const auto tile_side = static_cast<std::size_t>(std::sqrt(situation.ranks));
  return collective == C::alltoall ? kib : situation.cache_bytes / 8 / tile_side;
}

}  // namespace

// The loads of a few flags overlap. On an oversubscribed node every level of a tree costs a pass through the run queue.
bool Situation::is_wide() const { return oversubscribed ? ranks > 64 : ranks > 16 || (ranks > 8 && domains > 2); }

std::vector<Rule> default_rules(Collective collective, const Situation& situation) {
  const bool wide = situation.is_wide();
  if (collective == C::barrier) return {{wide ? "tree" : "flag"}};
  if (collective == C::bcast && wide) return {{"tree"}};
  if (collective == C::reduce || collective == C::allreduce) return reduction_rules(collective, situation);

  const bool gated = wide && !has_root(collective);
  const bool reduces = collective == C::reduce_scatter || collective == C::reduce_scatter_block ||
                       collective == C::scan || collective == C::exscan;
  Rules rules;
  if (wide && (collective == C::scan || collective == C::exscan)) rules.push_back({"doubling"});
  if (has_equal_blocks(collective) && !gated) rules.push_back({"flag"});
  if (gated && situation.all_in_heap && (collective == C::allgather || collective == C::alltoall)) {
    rules.push_back({"morton", morton_bytes(collective, situation), divide_up(4 * kib, situation.ranks)});
  }
  // A wide team's vote needs every rank, so none can skip it on account of its own counts.
  if (has_equal_blocks(collective) || !wide) add_single_copies(rules, collective, situation, !reduces);
  rules.push_back({gated ? "gated" : "staged"});
  return rules;
}

}  // namespace tutti
