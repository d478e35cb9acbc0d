#include "coll/select/hier_plan.hpp"

#include "base/assert.hpp"
#include "coll/select/transposing.hpp"
#include "schedule/catalogue.hpp"

namespace tutti {
namespace {

NodeLayout even_node_layout(int ranks, int nodes) {
  std::vector<int> homes(ranks);
  for (int rank = 0; rank < ranks; ++rank) homes[rank] = static_cast<int>(std::int64_t{rank} * nodes / ranks);
  return {homes, nullptr};
}

int at_most_int(std::size_t count) { return static_cast<int>(std::min<std::size_t>(count, INT32_MAX)); }

}  // namespace

HierPlan plan_across_nodes(const Placement& placement, const CallShape& call, const Preferences& preferences) {
  using enum Collective;
  const Collective scheduled = scheduled_as(call.collective);
  const std::size_t block_bytes = std::max<std::size_t>(call.block_bytes, 1);
  const bool is_flat = scheduled == reduce &&
                       reduces_flatly(block_bytes, even_node_layout(placement.ranks, placement.nodes), preferences);
  const NodeLayout node_layout = even_node_layout(placement.ranks, is_flat ? placement.ranks : placement.nodes);
  const std::size_t widest = node_layout.widest();
  const bool is_vector = works_on_a_vector(scheduled);
  const std::size_t blocks = is_vector ? 1 : placement.ranks;
  HierPlan plan{.nodes = node_layout.nodes(),
                .cells = node_layout.nodes(),
                .row_bytes = block_bytes * blocks * (scheduled == alltoall ? widest : 1)};

  const NetworkSelection selection =
      choose_selection({scheduled, plan.row_bytes, scheduled == exscan}, node_layout, preferences);
  Segmentation::Needs needs{block_bytes, selection.segment_bytes, areas_for(scheduled) * blocks};
  if (!is_vector) needs.wanted_bytes = piece_of_row(block_bytes, plan.row_bytes, selection.segment_bytes);
  if (scheduled == alltoall) needs = Transposing(node_layout, selection).needs(block_bytes);

  const bool may_go_directly = scheduled == gather || scheduled == scatter || scheduled == alltoall;
  if ((may_go_directly && goes_directly(block_bytes, node_layout, preferences)) ||
      (scheduled == alltoall && needs.scratch_per_byte > preferences.budget_bytes)) {
    const std::size_t pairs = widest * (scheduled == alltoall ? widest : 1);
    plan.segments = at_most_int(pairs * divide_up(block_bytes, piece_bytes_between_ranks(block_bytes, preferences)));
    plan.leaders = narrow<int>(widest);
    return plan;
  }
  const Segmentation cut = Segmentation::within(preferences.budget_bytes, needs);
  plan.selection = selection;
  if (is_vector) plan.cells = selection.slices;
  plan.segments = at_most_int(cut.segments);
  plan.lanes = cut.lanes;
  if (scheduled == alltoall) {
    plan.leaders = Transposing(node_layout, selection).active_leaders(0);
  } else if (!has_root(scheduled) && scheduled != exscan) {
    plan.leaders = static_cast<int>(std::min(preferences.leaders(), widest));
  }
  return plan;
}

}  // namespace tutti
