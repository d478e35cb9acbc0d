#pragma once

#include "analysis/graph.hpp"

namespace tutti::analysis {

/// Which values may differ among some ranks or threads. A function's result differs only in those calls whose arguments
/// make it differ; inside the function, an input differs if it does in any call.
class Variance {
 public:
  enum class Part : char {
    source,  ///< it differs
    relay,   ///< it differs if what it comes from does
    equal,
  };

  Variance(const Graph& graph, const std::function<Part(const Node&)>& part_of);

  bool varies(const Node& node) const { return states_[node.id].is_certain || arrival_for(node) != nullptr; }

  bool is_source(const Node& node) const { return states_[node.id].is_certain && states_[node.id].from == nullptr; }

  /// The way by which a node that varies has come to, from itself to a source.
  std::vector<const Node*> trail(const Node& node) const;

 private:
  struct State {
    bool is_certain = false;     ///< whatever its function's inputs
    const Node* from = nullptr;  ///< why; for an input, what a caller gives it that varies
    std::uint64_t inputs = 0;    ///< that it depends on, as bits by place in `Body::inputs`
  };

  /// An input of the node's function that varies and that it depends on, or null.
  const Node* arrival_for(const Node& node) const;
  /// Updates the nodes until none changes, and removes those that are settled.
  void spread(std::vector<const Node*>& open);
  void inherit(State& state, const Node* from) const;
  State update(const Node& node) const;

  std::vector<State> states_;
};

}  // namespace tutti::analysis
