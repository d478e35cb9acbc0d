#include "analysis/graph.hpp"

namespace tutti::analysis {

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
  note_broadcasts(nodes);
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
  if (node == nullptr)
    node = &add({.kind = Node::Kind::shared, .is_contents = cell.is_contents, .text = cell.variable});
  return *node;
}

}  // namespace tutti::analysis
