#include "analysis/origins.hpp"

#include <algorithm>
#include <unordered_set>

namespace tutti::analysis {
namespace {

std::vector<const Node*> copied_from(const Node& node) {
  std::vector<const Node*> found;
  switch (node.kind) {
    case Node::Kind::merge:
    case Node::Kind::shared:
      return node.operands;
    case Node::Kind::element:
      return {node.operands.front()};
    case Node::Kind::input:
      for (const Site* caller : node.body->callers) found.push_back(caller->actual(node));
      break;
    case Node::Kind::outcome:
      for (const Body* callee : node.site->callees) {
        if (callee->outputs.contains(node.slot)) found.push_back(callee->outputs.at(node.slot));
      }
      break;
    default:
      break;
  }
  std::erase(found, nullptr);
  return found;
}

bool is_no_value(const Node& node) {
  return node.kind == Node::Kind::constant && (node.text->ends_with("_NULL") || std::islower(node.text->front()) != 0);
}

}  // namespace

Name Handle::constant() const {
  return origins.size() == 1 && origins.front()->kind == Node::Kind::constant ? origins.front()->text : nullptr;
}

void Origins::trace(const Node& node, const std::function<void(const Node&, bool is_origin)>& visit) {
  std::unordered_set<const Node*> seen = {&node};
  for (std::deque<const Node*> waiting = {&node}; !waiting.empty(); waiting.pop_front()) {
    const std::vector<const Node*> earlier = copied_from(*waiting.front());
    visit(*waiting.front(), earlier.empty());
    for (const Node* each : earlier) {
      if (seen.insert(each).second) waiting.push_back(each);
    }
  }
}

const Handle* Origins::of(const Node& node, const Bindings& bindings) {
  if (node.kind == Node::Kind::input && node.slot >= 0 && node.slot < std::ssize(bindings) &&
      bindings[node.slot] != nullptr)
    return bindings[node.slot];
  if (const auto found = known_.find(&node); found != known_.end()) return found->second;
  Handle handle;
  trace(node, [&](const Node& each, bool is_origin) {
    handle.is_indexed |= each.kind == Node::Kind::element && each.operands.size() > 1;
    if (is_origin && !is_no_value(each)) handle.origins.push_back(by_key_.try_emplace(each.key, &each).first->second);
  });
  // Beside others, this is how a handle starts out.
  if (handle.origins.size() > 1) std::erase_if(handle.origins, [](const Node* each) { return each->is_constant("0"); });
  std::sort(handle.origins.begin(), handle.origins.end(), [](const Node* a, const Node* b) { return a->id < b->id; });
  handle.origins.erase(std::unique(handle.origins.begin(), handle.origins.end()), handle.origins.end());
  return known_[&node] = &*handles_.insert(std::move(handle)).first;
}

const Handle* Origins::if_constant(const Node* node, const Bindings& bindings) {
  if (node == nullptr) return nullptr;
  const bool is_bound = node->kind == Node::Kind::input && node->slot >= 0 && node->slot < std::ssize(bindings) &&
                        bindings[node->slot] != nullptr;
  const Handle* handle = is_bound || node->kind == Node::Kind::constant ? of(*node, bindings) : nullptr;
  return handle != nullptr && handle->constant() != nullptr ? handle : nullptr;
}

Bindings Origins::bind(const Site& site, const Body& callee, const Bindings& of_caller) {
  const std::vector<Parameter>& parameters = callee.function->parameters;
  Bindings bindings(std::min(2 * parameters.size(), site.actuals.size()));
  for (int i = 0; value_slot(i) < std::ssize(bindings); ++i) {
    const Node* actual = site.argument(i);
    bindings[value_slot(i)] = parameters[i].is_handle ? of(*actual, of_caller) : if_constant(actual, of_caller);
  }
  return bindings;
}

}  // namespace tutti::analysis
