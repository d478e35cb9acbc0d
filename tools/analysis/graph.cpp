#include "analysis/graph.hpp"

#include <algorithm>

namespace tutti::analysis {
namespace {

/// Whether a value may come straight from a broadcast or the like.
bool may_be_agreed(const Node& node, int depth) {
  if (node.is(Routine::Output::agreed)) return true;
  const auto below = [&](const Node* other) {
    return other != nullptr && depth > 0 && may_be_agreed(*other, depth - 1);
  };
  switch (node.kind) {
    case Node::Kind::element:
      return below(node.operands.front());
    case Node::Kind::merge:
      return std::any_of(node.operands.begin(), node.operands.end(), below);
    case Node::Kind::outcome:
      return std::any_of(node.site->callees.begin(), node.site->callees.end(), [&](const Body* callee) {
        return callee->outputs.contains(node.slot) && below(callee->outputs.at(node.slot));
      });
    default:
      return false;
  }
}

}  // namespace

bool Node::is(Routine::Output which) const { return kind == Kind::output && site->routine->output == which; }

const Node* Site::actual(const Node& input) const {
  if (input.slot == reached_slot) return reached;
  return input.slot < std::ssize(actuals) ? actuals[input.slot] : nullptr;
}

std::vector<const Node*> Body::controls(int block) const {
  std::vector<const Node*> found;
  for (const int decider : flow.deciders(block, [](int) { return true; })) {
    if (branches[decider] != nullptr) found.push_back(branches[decider]);
  }
  return found;
}

Graph::Graph(const Program& program) {
  link_calls(program, bodies);
  for (Body& body : bodies) {
    for (const auto& [cell, value] : body.function->initial_values) shared(cell).operands.push_back(constant(value));
    add_values(*this, body);
  }
  mark_broadcasts();
}

Node& Graph::add(Node node) {
  using enum Node::Kind;
  node.id = nodes.size();
  const bool is_rank = node.kind == output && !node.site->is_collective() && node.site->comm != nullptr &&
                       node.site->routine->output != Routine::Output::subset && node.site->routine->second_out == none;
  if (node.kind == operation || node.kind == element || is_rank) {
    node.key = node.shape = mix(static_cast<std::uint64_t>(node.kind), node.text);
    for (const Node* operand : is_rank ? std::vector{node.site->comm} : node.operands) {
      node.key = mix(node.key, operand->key);
      node.shape = mix(node.shape, operand->shape);
    }
  } else {
    node.key = mix(0, node.id);
    // Like code in two arms of a branch makes nodes of its own for these.
    node.shape = node.kind == merge || node.kind == output || node.kind == outcome ? 0 : node.key;
  }
  return nodes.emplace_back(std::move(node));
}

const Node* Graph::constant(Name text) {
  const Node*& node = constants_[text];
  if (node == nullptr) node = &add({.text = text});
  return node;
}

Node& Graph::shared(const Cell& cell) {
  Node*& node = shared_[cell];
  if (node == nullptr) node = &add({.kind = Node::Kind::shared, .text = cell.variable});
  return *node;
}

/// One rank often reads a field from a file and then broadcasts it. The graph does not show that order.
void Graph::mark_broadcasts() {
  constexpr int depth = 5;
  for (auto& [cell, node] : shared_) {
    node->is_broadcast |= std::any_of(node->operands.begin(), node->operands.end(),
                                      [](const Node* value) { return may_be_agreed(*value, depth); });
  }
}

}  // namespace tutti::analysis
