#include "coll/hier/context.hpp"

namespace tutti {

Play::Play(Lineup ranks, Team& node_team, Executor& network, const Fingerprint& fingerprint, const Settings& values,
           int own_rank)
    : lineup(std::move(ranks)),
      executor(network),
      settings(values),
      rank(own_rank),
      node(lineup.node_of(own_rank)),
      outgoing(lineup.members(node).size()),
      incoming(outgoing.size()),
      team_(node_team),
      fingerprint_(fingerprint) {}

const Tactic& Play::choose(const Demand& demand) {
  auto& [asked, ordered, tactic] = latest_[index_of(demand.collective)];
  if (asked != demand || ordered != orders) {
    asked = demand;
    ordered = orders;
    tactic = choose_tactic(demand, lineup, orders);
  }
  way = tactic.algorithm->name;
  return tactic;
}

void Play::on_node(Collective collective, Call call) {
  const int own = lineup.index_on_node(rank);
  call.in_place |= collective != Collective::bcast && call.send[own].bytes > 0 && call.receive[own].bytes > 0 &&
                   call.send[own].starts_like(call.receive[own]);
  const Buffer& block = collective == Collective::scatter ? call.receive.first : call.send.first;
  const std::size_t block_bytes = has_equal_blocks(collective) ? block.bytes : 0;
  const Status outcome =
      team_.run(team_.choose(collective, block_bytes), {collective, block_bytes, call}, fingerprint_);
  if (status == Status::ok) status = outcome;
}

void Play::bcast_on_node(std::byte* data, std::size_t bytes, int root_rank) {
  if (team_.is_alone()) return;
  on_node(Collective::bcast,
          {.send = {{data, bytes}}, .receive = {{data, bytes}}, .root = lineup.index_on_node(root_rank)});
}

void Play::reduce_on_node(const std::byte* input, std::byte* total, std::size_t bytes, const Reduction& reduction,
                          int root_rank) {
  on_node(Collective::reduce, {.send = {{shifted(input, 0), bytes}},
                               .receive = {root_rank == rank ? Buffer{total, bytes} : Buffer{}},
                               .reduction = reduction,
                               .root = lineup.index_on_node(root_rank)});
}

std::size_t* Play::offsets(int lane, int cells) {
  offsets_[lane].resize(cells + 1);
  return offsets_[lane].data();
}

}  // namespace tutti
