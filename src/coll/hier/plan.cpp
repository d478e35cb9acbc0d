#include "coll/hier/plan.hpp"

#include "schedule/catalogue.hpp"
#include "coll/hier/transposition.hpp"

namespace tutti {
namespace {

Lineup even_lineup(int ranks, int nodes) {
  std::vector<int> homes(ranks);
  for (int rank = 0; rank < ranks; ++rank) homes[rank] = static_cast<int>(std::int64_t{rank} * nodes / ranks);
  return {homes, nullptr};
}

int at_most_int(std::size_t count) { return static_cast<int>(std::min<std::size_t>(count, INT32_MAX)); }

}  // namespace

Passage plan_passage(const Venue& venue, const Occasion& call, const Orders& orders) {
  using enum Collective;
  const Collective scheduled = scheduled_as(call.collective);
  const std::size_t block_bytes = std::max<std::size_t>(call.block_bytes, 1);
  const bool is_flat =
      scheduled == reduce && reduces_flatly(block_bytes, even_lineup(venue.ranks, venue.nodes), orders);
  const Lineup lineup = even_lineup(venue.ranks, is_flat ? venue.ranks : venue.nodes);
  const std::size_t widest = lineup.widest();
  const bool is_vector = works_on_a_vector(scheduled);
  const std::size_t blocks = is_vector ? 1 : venue.ranks;
  Passage passage{.nodes = lineup.nodes(),
                  .cells = lineup.nodes(),
                  .row_bytes = block_bytes * blocks * (scheduled == alltoall ? widest : 1)};

  const Tactic tactic = choose_tactic({scheduled, passage.row_bytes, scheduled == exscan}, lineup, orders);
  Cut::Needs needs{block_bytes, tactic.segment_bytes, areas_for(scheduled) * blocks};
  if (!is_vector) needs.wanted_bytes = piece_of_row(block_bytes, passage.row_bytes, tactic.segment_bytes);
  if (scheduled == alltoall) needs = Transposing(lineup, tactic).needs(block_bytes);

  const bool may_go_directly = scheduled == gather || scheduled == scatter || scheduled == alltoall;
  if ((may_go_directly && goes_directly(block_bytes, lineup, orders)) ||
      (scheduled == alltoall && needs.scratch_per_byte > orders.budget_bytes)) {
    const std::size_t pairs = widest * (scheduled == alltoall ? widest : 1);
    passage.segments = at_most_int(pairs * divide_up(block_bytes, piece_bytes_between_ranks(block_bytes, orders)));
    passage.leaders = static_cast<int>(widest);
    return passage;
  }
  const Cut cut = Cut::within(orders.budget_bytes, needs);
  passage.tactic = tactic;
  if (is_vector) passage.cells = tactic.slices;
  passage.segments = at_most_int(cut.segments);
  passage.lanes = cut.lanes;
  if (scheduled == alltoall) {
    passage.leaders = Transposing(lineup, tactic).agents(0);
  } else if (!has_root(scheduled) && scheduled != exscan) {
    passage.leaders = static_cast<int>(std::min(orders.leaders(), widest));
  }
  return passage;
}

}  // namespace tutti
