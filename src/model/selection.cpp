#include "model/selection.hpp"

#include <cstdint>

#include "base/arithmetic.hpp"

namespace tutti {
namespace {

constexpr std::size_t any_size = SIZE_MAX;

/// Up to this many ranks, reading every flag costs less than log P dependent steps, as the loads overlap.
constexpr int flat_barrier_ranks = 16;

/// Slicing saves a rank from reading P - 1 whole inputs, and costs it a second wait for all others. That wait is worth
/// about this many bytes of reading; on a crowded node it takes a turn of the run queue.
std::size_t second_step_bytes(const Situation& situation) { return situation.crowded ? 32 * kib : 8 * kib; }

}  // namespace

std::vector<Rule> default_rules(Collective collective, const Situation& situation) {
  const int ranks = situation.ranks;
  switch (collective) {
    case Collective::barrier:
      return {{situation.crowded || ranks <= flat_barrier_ranks ? "flag" : "dissemination", any_size}};
    case Collective::reduce:
    case Collective::allreduce: {
      // Slicing a reduce spreads the root's work but adds to the total, which is all that counts on a crowded node.
      const bool slices = collective == Collective::allreduce ? ranks > 2 : ranks > 3 && !situation.crowded;
      const std::size_t unsliced = slices ? second_step_bytes(situation) / (ranks - 2) : any_size;
      return {{"flag", unsliced}, {"staged", unsliced}, {"sliced", any_size}};
    }
    case Collective::gatherv:
    case Collective::scatterv:
    case Collective::allgatherv:
    case Collective::alltoallv:
    case Collective::alltoallw:
    case Collective::reduce_scatter:
      return {{"staged", any_size}};
    default:
      return {{"flag", any_size}, {"staged", any_size}};
  }
}

}  // namespace tutti
