#include "analysis/variance.hpp"

#include <algorithm>
#include <bit>

namespace tutti::analysis {
namespace {

bool is_agreed(const Node* node) { return node->is(Routine::Output::agreed); }

/// The field, global variable or result of MPI that an assignment copies, or null.
const Node* copied_by(const Node& assignment) {
  if (assignment.kind != Node::Kind::merge) return nullptr;
  const Node* value = assignment.operands.front();
  return value->kind == Node::Kind::shared || value->kind == Node::Kind::output ? value : nullptr;
}

/// The inputs beyond the last bit are lost, save that of `reached_slot`, which is first.
std::uint64_t bit_of(const Node& input) {
  return input.slot == reached_slot ? 1 : input.slot < 63 ? std::uint64_t{2} << input.slot : 0;
}

template <class Visit>
void for_each_input(const Body& body, std::uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) {
    const int bit = std::countr_zero(bits);
    visit(bit == 0 ? *body.inputs.back() : *body.inputs[bit - 1]);
  }
}

}  // namespace

Variance::Variance(const Graph& graph, const std::function<Part(const Node&)>& part_of) : states_(graph.nodes.size()) {
  std::vector<const Node*> open;
  for (const Node& node : graph.nodes) {
    if (node.kind == Node::Kind::constant || node.is_broadcast) continue;
    const Part part = part_of(node);
    states_[node.id].is_certain = part == Part::source;
    if (part == Part::relay) open.push_back(&node);
  }
  spread(open);
  // A field stands for all objects and all times, so a chain of them soon reaches most of a large program. Beyond plain
  // copies, a difference therefore passes through only one, and not through the elements of an array.
  std::vector<std::pair<const Node*, const Node*>> reached;
  for (const Node* node : open) {
    if (node->kind != Node::Kind::shared || node->is_contents) continue;
    const auto value =
        std::find_if(node->operands.begin(), node->operands.end(), [&](const Node* each) { return varies(*each); });
    if (value != node->operands.end()) reached.emplace_back(node, *value);
  }
  for (const auto& [node, value] : reached) states_[node->id] = {true, value};
  std::erase_if(open, [&](const Node* node) { return states_[node->id].is_certain; });
  spread(open);
}

void Variance::spread(std::vector<const Node*>& open) {
  for (bool changed = true; std::exchange(changed, false);) {
    std::erase_if(open, [&](const Node* node) {
      const State next = update(*node);
      const State last = std::exchange(states_[node->id], next);
      changed |= next.from != last.from || next.inputs != last.inputs;
      return next.from != nullptr;
    });
  }
}

const Node* Variance::arrival_for(const Node& node) const {
  const Node* found = nullptr;
  if (node.body == nullptr) return found;
  for_each_input(*node.body, states_[node.id].inputs, [&](const Node& input) {
    if (states_[input.id].from != nullptr) found = &input;
  });
  return found;
}

void Variance::inherit(State& state, const Node* from) const {
  if (from == nullptr || state.is_certain) return;
  state.inputs |= states_[from->id].inputs;
  if (states_[from->id].is_certain) state = {true, from};
}

Variance::State Variance::update(const Node& node) const {
  State state;
  switch (node.kind) {
    case Node::Kind::input:
      state.inputs = bit_of(node);
      for (const Site* caller : node.body->callers) {
        const Node* actual = caller->actual(node);
        if (actual != nullptr && varies(*actual)) state.from = actual;
      }
      return state;
    case Node::Kind::shared:
      for (const Node* value : node.operands) {
        if (const Node* copied = copied_by(*value); copied != nullptr && varies(*copied)) return {true, value};
      }
      return state;
    case Node::Kind::outcome:
      for (const Body* callee : node.site->callees) {
        const auto output = callee->outputs.find(node.slot);
        if (output == callee->outputs.end()) continue;
        const State& inner = states_[output->second->id];
        if (inner.is_certain) return {true, output->second};
        for_each_input(*callee, inner.inputs, [&](const Node& input) { inherit(state, node.site->actual(input)); });
      }
      return state;
    default:
      break;
  }
  const std::vector<const Node*>& values = node.operands;
  for (const Node* value : values) inherit(state, value);
  const auto is_like_first = [&](const Node* value) {
    return value->key == values.front()->key || (is_agreed(value) && is_agreed(values.front()));
  };
  if (std::all_of(values.begin(), values.end(), is_like_first)) return state;
  for (const Node* barrier : node.gates) inherit(state, barrier);
  return state;
}

std::vector<const Node*> Variance::trail(const Node& node) const {
  std::vector<const Node*> steps;
  for (const Node* at = &node; at != nullptr && std::find(steps.begin(), steps.end(), at) == steps.end();) {
    steps.push_back(at);
    const State& state = states_[at->id];
    at = state.is_certain || at->kind == Node::Kind::input ? state.from : arrival_for(*at);
  }
  return steps;
}

}  // namespace tutti::analysis
