#include "analysis/groups.hpp"

#include <algorithm>
#include <unordered_set>

namespace tutti::analysis {
namespace {

using Output = Routine::Output;

bool is_made(const Node* group) { return group->is(Output::part) || group->is(Output::subset); }
bool is_self(const Node* group) { return group->is_constant("MPI_COMM_SELF"); }

std::vector<const Node*> controls_of(const Node& output) { return output.body->controls(output.site->block); }

bool keeps_group(const Node& origin) {
  // Under a condition, other ranks may give their colour in another call.
  const bool has_one_colour = origin.is(Output::part) && !origin.operands.empty() &&
                              origin.operands.front()->kind == Node::Kind::constant && controls_of(origin).empty();
  return origin.is(Output::same_group) || has_one_colour;
}

/// The ranks of one part agree on its colour, and on the conditions that have chosen it.
void add_colour_keys(const Node& group, std::unordered_set<std::uint64_t>& keys) {
  if (!group.is(Output::part) || group.operands.empty()) return;
  const auto add = [&](const Node* node) {
    for (keys.insert(node->key); node->kind == Node::Kind::branch || node->is_operation("!"); keys.insert(node->key))
      node = node->operands.front();
  };
  Origins::trace(*group.operands.front(), [&](const Node& node, bool) {
    add(&node);
    for (const Node* barrier : node.gates) {
      if (barrier->kind == Node::Kind::branch) add(barrier);
    }
  });
  if (group.operands.front()->kind != Node::Kind::constant) return;
  for (const Node* branch : controls_of(group)) add(branch);
}

}  // namespace

const std::set<const Node*>& Groups::of(const Handle& comm) {
  const auto [entry, is_new] = groups_.try_emplace(&comm);
  std::set<const Node*>& groups = entry->second;
  if (!is_new) return groups;
  std::set<const Node*> seen(comm.origins.begin(), comm.origins.end());
  for (std::vector<const Node*> waiting = comm.origins; !waiting.empty();) {
    const Node* origin = waiting.back();
    waiting.pop_back();
    if (!keeps_group(*origin)) {
      groups.insert(origin);
      continue;
    }
    for (const Node* parent : origins_.of(*origin->site->comm)->origins) {
      if (seen.insert(parent).second) waiting.push_back(parent);
    }
  }
  return groups;
}

const std::set<const Node*>& Groups::ancestors(const Node& group) {
  const auto [entry, is_new] = ancestors_.try_emplace(&group);
  for (std::vector<const Node*> waiting = {&group}; is_new && !waiting.empty();) {
    const Node* child = waiting.back();
    waiting.pop_back();
    if (!is_made(child)) continue;
    for (const Node* parent : of_comm(*child)) {
      if (entry->second.insert(parent).second) waiting.push_back(parent);
    }
  }
  return entry->second;
}

Variance::Part Groups::part_of(const Node& output, const Node& group) {
  using enum Variance::Part;
  const std::set<const Node*>& own = of_comm(output);
  const auto is_inside = [&](const Node* other) { return other != &group && ancestors(*other).contains(&group); };
  if (output.is(Output::agreed) || output.is(Output::size)) {
    const auto is_smaller = [&](const Node* other) { return is_self(other) || is_inside(other); };
    return !own.empty() && std::all_of(own.begin(), own.end(), is_smaller) ? relay : equal;
  }
  if (!output.is(Output::own)) return relay;
  if (own.size() == 1 && is_self(*own.begin())) return equal;
  if (!is_made(&group) || own.contains(&group) || std::any_of(own.begin(), own.end(), is_inside)) return source;
  // A condition on the rank in a larger group may be just what tells a subset's members. One on the rank in a crossing
  // group, such as a row for a column, is mostly the same for all.
  const std::set<const Node*>& larger = ancestors(group);
  const auto is_subset = [](const Node* other) { return other->is(Output::subset); };
  if (is_subset(&group) || std::any_of(larger.begin(), larger.end(), is_subset)) return equal;
  const auto is_larger = [&](const Node* other) { return !is_made(other) || larger.contains(other); };
  return own.empty() || std::any_of(own.begin(), own.end(), is_larger) ? source : equal;
}

const Variance* Groups::variance_in(const Node& group) {
  if (is_self(&group)) return nullptr;
  if (const auto found = variances_.find(&group); found != variances_.end()) return &found->second;
  std::unordered_set<std::uint64_t> colours;
  add_colour_keys(group, colours);
  for (const Node* larger : ancestors(group)) add_colour_keys(*larger, colours);
  const auto part = [&](const Node& node) {
    if (colours.contains(node.key)) return Variance::Part::equal;
    return node.kind == Node::Kind::output ? part_of(node, group) : Variance::Part::relay;
  };
  return &variances_.try_emplace(&group, graph_, part).first->second;
}

const Variance* Groups::varies(const Node& value, const Handle& comm) {
  const Variance* witness = nullptr;
  std::size_t lowest_id = 0;  // so that the choice does not depend on addresses
  for (const Node* group : of(comm)) {
    const Variance* variance = variance_in(*group);
    if (variance == nullptr) continue;
    if (!variance->varies(value)) return nullptr;
    if (witness == nullptr || group->id < lowest_id) std::tie(witness, lowest_id) = std::pair(variance, group->id);
  }
  return witness;
}

}  // namespace tutti::analysis
