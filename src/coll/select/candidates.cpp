#include "coll/select/candidates.hpp"

#include <bit>

#include "base/error.hpp"
#include "base/text.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/select/hier_algorithms.hpp"
#include "coll/select/plan.hpp"
#include "coll/shm/transfer/cma.hpp"
#include "memory/heap.hpp"
#include "schedule/catalogue.hpp"

namespace tutti {
namespace {

struct Offered {
  std::string_view name;
  UsedKnobs used_knobs;
};

std::vector<Offered> offered_on_node(Collective collective) {
  std::vector<Offered> offered;
  if (!has_equal_blocks(collective) && collective != Collective::barrier) return offered;
  for (const auto& [served, algorithm] : algorithm_table()) {
    if (served == collective) offered.push_back({algorithm->name, algorithm->traits.used_knobs});
  }
  return offered;
}

/// Without a placement, the algorithms for any placement.
std::vector<Offered> offered_between_nodes(Collective collective, const Placement* placement = nullptr) {
  using enum Collective;
  std::vector<Offered> offered;
  if (!has_equal_blocks(collective) && collective != barrier) return offered;
  const bool takes_turns = collective == allreduce || collective == allgather || collective == reduce_scatter_block;
  for (const auto& [served, algorithm] : catalogue()) {
    if (served == scheduled_as(collective) && (placement == nullptr || algorithm->runs_on(&placement->network_shape)))
      offered.push_back({algorithm->name, {.piece = true, .radix = algorithm->has_radix, .leaders = takes_turns}});
  }
  if (collective == gather || collective == scatter || collective == alltoall)
    offered.push_back({direct_algorithm.name, {.piece = true}});
  if (may_be_delegated(collective)) offered.push_back({delegated_algorithm.name});
  return offered;
}

bool suits_malloc(const Algorithm& algorithm, const Situation& situation, std::size_t block_bytes) {
  return block_bytes <= algorithm.max_bytes(situation.ranks) &&
         (algorithm.traits.needs != Needs::heap || (situation.all_in_heap && block_bytes >= Heap::least_block_bytes));
}

/// For each value for which `matters` holds, appends a copy of the methods from `first` on, with `knob` set to that
/// value.
template <class Field, class Matters>
void vary(std::vector<Method>& methods, std::size_t first, Field Knobs::*knob,
          std::initializer_list<std::size_t> values, Matters matters) {
  const std::size_t end = methods.size();
  for (const std::size_t value : values) {
    for (std::size_t i = first; i < end && matters(value); ++i) {
      Method varied = methods[i];
      varied.knobs.*knob = static_cast<Field>(value);
      methods.push_back(std::move(varied));
    }
  }
}

void add_on_node(std::vector<Method>& methods, const Offered& offered, std::size_t ranks, const CallShape& call) {
  const std::size_t first = methods.size();
  const std::size_t sent_bytes = call.block_bytes * (has_block_per_reader(call.collective) ? ranks - 1 : 1);
  methods.push_back({std::string(offered.name)});
  vary(methods, first, &Knobs::piece_bytes, {4 * kib, 8 * kib, 16 * kib, 32 * kib, 64 * kib, 128 * kib},
       [&](std::size_t bytes) { return offered.used_knobs.piece && sent_bytes > 4 * kib && bytes < 2 * sent_bytes; });
  vary(methods, first, &Knobs::radix, {2, 4, 8, 16, 32},
       [&](std::size_t radix) { return offered.used_knobs.radix && ranks > 2 && radix < 2 * ranks; });
  vary(methods, first, &Knobs::throttle, {1, 2, 4, 8, 32},
       [&](std::size_t width) { return offered.used_knobs.throttle && std::min(width, cma_width) < ranks - 1; });
}

void add_between_nodes(std::vector<Method>& methods, const Offered& offered, const Placement& placement,
                       const CallShape& call) {
  const std::size_t first = methods.size();
  const std::size_t nodes = placement.nodes;
  const bool is_row = !works_on_a_vector(scheduled_as(call.collective)) && offered.name != direct_algorithm.name;
  const std::size_t row_bytes = call.block_bytes * (is_row ? placement.ranks : 1);
  methods.push_back({std::string(offered.name)});
  vary(methods, first, &Knobs::piece_bytes, {8 * kib, 32 * kib, 128 * kib, 512 * kib, 2 * mib}, [&](std::size_t bytes) {
    return offered.used_knobs.piece && row_bytes > 8 * kib && bytes < 4 * row_bytes && bytes * 256 >= row_bytes;
  });
  vary(methods, first, &Knobs::radix, {2, 8},
       [&](std::size_t radix) { return offered.used_knobs.radix && nodes > (radix < 4 ? 2 : 4); });
  vary(methods, first, &Knobs::leaders, {1, 2, 8}, [&](std::size_t leaders) {
    const std::size_t widest = placement.situation.ranks;
    return offered.used_knobs.leaders && row_bytes > 16 * kib && widest > std::min<std::size_t>(leaders, 4);
  });
}

}  // namespace

std::vector<std::string_view> default_algorithms(const Situation& situation, const Settings& settings,
                                                 const CallShape& call) {
  std::vector<std::string_view> names;
  for (const Rule& rule : rules_for(call.collective, settings, situation, {})) {
    if (call.block_bytes < rule.min_bytes || call.block_bytes > rule.max_bytes ||
        !suits_malloc(*find_algorithm(call.collective, rule.algorithm).algorithm, situation, call.block_bytes))
      continue;
    names.push_back(rule.algorithm);
    if (!rule.on_trial) break;
  }
  return names;
}

std::vector<Method> candidates(const Placement& placement, const Settings& settings, const CallShape& call) {
  const Situation& situation = placement.situation;
  const bool keeps_bits = settings.reproducible && is_reduction(call.collective);
  std::vector<Method> methods(1);
  if (placement.nodes == 1) {
    for (const Offered& offered : offered_on_node(call.collective)) {
      if (can_run(call.collective, offered.name, settings, situation) &&
          suits_malloc(*find_algorithm(call.collective, offered.name).algorithm, situation, call.block_bytes))
        add_on_node(methods, offered, situation.ranks, call);
    }
    if (const auto usual = default_algorithms(situation, settings, call); usual.size() == 1)
      std::erase(methods, Method{std::string(usual.front())});
  } else if (!keeps_bits) {
    for (const Offered& offered : offered_between_nodes(call.collective, &placement)) {
      if (offered.name != delegated_algorithm.name || situation.ranks > 1)
        add_between_nodes(methods, offered, placement, call);
    }
  }
  if (!keeps_bits) methods.push_back({"host"});
  return methods;
}

void vet_rule(const TeamShape& shape, const TunedRule& rule) {
  std::vector<Offered> offered =
      shape.nodes > 1 ? offered_between_nodes(rule.collective) : offered_on_node(rule.collective);
  offered.insert(offered.begin(), {{"auto"}, {"host"}});
  const auto found = std::ranges::find(offered, rule.method.algorithm, &Offered::name);
  if (found == offered.end()) {
    std::vector<std::string_view> names(offered.size());
    std::ranges::transform(offered, names.begin(), &Offered::name);
    throw Error(std::string(name_of(rule.collective)) + " cannot be '" + rule.method.algorithm + "' " +
                (shape.nodes > 1 ? "between nodes" : "within a node") + "; use one of " + join(names, ", "));
  }
  const Knobs& knobs = rule.method.knobs;
  const UsedKnobs& used_knobs = found->used_knobs;
  if ((knobs.piece_bytes > 0 && !used_knobs.piece) || (knobs.radix > 0 && !used_knobs.radix) ||
      (knobs.throttle > 0 && !used_knobs.throttle) || (knobs.leaders > 0 && !used_knobs.leaders))
    throw Error("a parameter has no effect on " + rule.method.algorithm + " in this collective; drop it");
}

}  // namespace tutti
