#include "team/league/passage.hpp"

#include "schedule/catalogue.hpp"

namespace tutti {
namespace {

Lineup even_lineup(int ranks, int nodes) {
  std::vector<int> homes(ranks);
  for (int rank = 0; rank < ranks; ++rank) homes[rank] = static_cast<int>(std::int64_t{rank} * nodes / ranks);
  return {homes, nullptr};
}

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
  Passage passage{.nodes = lineup.nodes(),
                  .cells = lineup.nodes(),
                  .row_bytes = block_bytes * (is_vector ? 1 : venue.ranks) * (scheduled == alltoall ? widest : 1)};
  const bool may_go_directly = scheduled == gather || scheduled == scatter || scheduled == alltoall;
  if (may_go_directly && goes_directly(block_bytes, lineup, orders)) {
    const std::size_t pairs = widest * (scheduled == alltoall ? widest : 1);
    passage.segments = static_cast<int>(pairs * divide_up(block_bytes, piece_bytes_between_ranks(block_bytes, orders)));
    passage.leaders = static_cast<int>(widest);
    return passage;
  }
  const Tactic& tactic =
      passage.tactic.emplace(choose_tactic({scheduled, passage.row_bytes, scheduled == exscan}, lineup, orders));
  if (is_vector) passage.cells = tactic.slices;
  passage.segments = static_cast<int>(std::min(divide_up(passage.row_bytes, tactic.segment_bytes), block_bytes));
  passage.leaders =
      has_root(scheduled) || scheduled == exscan ? 1 : static_cast<int>(std::min(orders.leaders(), widest));
  return passage;
}

}  // namespace tutti
