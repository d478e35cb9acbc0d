#include "coll/hier/context.hpp"

namespace tutti {

HierContext::HierContext(NodeLayout ranks, Team& node_team, Executor& network, const Fingerprint& fingerprint,
                         const Settings& values, int own_rank)
    : node_layout(std::move(ranks)),
      executor(network),
      settings(values),
      rank(own_rank),
      node(node_layout.node_of(own_rank)),
      outgoing(node_layout.members(node).size()),
      incoming(outgoing.size()),
      team_(node_team),
      fingerprint_(fingerprint) {}

const NetworkSelection& HierContext::choose(const Demand& demand) {
  auto& [asked, ordered, selection] = latest_[index_of(demand.collective)];
  if (asked != demand || ordered != preferences) {
    asked = demand;
    ordered = preferences;
    selection = choose_selection(demand, node_layout, preferences);
  }
  algorithm = selection.algorithm->name;
  return selection;
}

void HierContext::on_node(Collective collective, Call call) {
  const int own = node_layout.index_on_node(rank);
  call.in_place |= collective != Collective::bcast && call.send[own].bytes > 0 && call.receive[own].bytes > 0 &&
                   call.send[own].starts_like(call.receive[own]);
  const Buffer& block = collective == Collective::scatter ? call.receive.first : call.send.first;
  const std::size_t block_bytes = has_equal_blocks(collective) ? block.bytes : 0;
  const Result outcome =
      team_.run(team_.choose(collective, block_bytes), {collective, block_bytes, call}, fingerprint_);
  if (status == Result::ok) status = outcome;
}

void HierContext::bcast_on_node(std::byte* data, std::size_t bytes, int root_rank) {
  if (team_.is_alone()) return;
  on_node(Collective::bcast,
          {.send = {{data, bytes}}, .receive = {{data, bytes}}, .root = node_layout.index_on_node(root_rank)});
}

void HierContext::reduce_on_node(const std::byte* input, std::byte* total, std::size_t bytes,
                                 const Reduction& reduction, int root_rank) {
  on_node(Collective::reduce, {.send = {{shifted(input, 0), bytes}},
                               .receive = {root_rank == rank ? Buffer{total, bytes} : Buffer{}},
                               .reduction = reduction,
                               .root = node_layout.index_on_node(root_rank)});
}

void HierContext::start_on_vector(const NetworkSelection& selection, std::size_t segment, int lane,
                                  std::array<std::byte*, area_count> areas, std::size_t bytes,
                                  const Reduction& reduction, Leaders leaders, int root_node) {
  const std::size_t elements = bytes / reduction.element_bytes;
  std::size_t* starts = offsets(lane, selection.slices);
  for (int cell = 0; cell <= selection.slices; ++cell)
    starts[cell] = elements * cell / selection.slices * reduction.element_bytes;
  const Position position{node, node_layout.nodes(), root_node, selection.slices, Position::variant_of(segment)};
  executor.start(lane, {selection.generate(position), {areas, starts}, &node_layout, leaders, &reduction});
}

std::size_t* HierContext::offsets(int lane, int cells) {
  offsets_[lane].resize(cells + 1);
  return offsets_[lane].data();
}

}  // namespace tutti
