// One rank often reads a value and hands it to the others. Assignments alone would make that look as if it differed.

#include <algorithm>
#include <unordered_set>

#include "analysis/graph.hpp"

namespace tutti::analysis {
namespace {

using Nodes = std::vector<const Node*>;

/// Those in its function of which the nodes may be a copy, in whole or in part, with themselves; the nearest first.
Nodes copies_behind(Nodes found, std::size_t most_steps) {
  std::unordered_set<const Node*> seen(found.begin(), found.end());
  for (std::size_t step = 0, at = 0; step < most_steps; ++step) {
    for (const std::size_t end = found.size(); at < end; ++at) {
      const Node& node = *found[at];
      const std::size_t sources =
          node.kind == Node::Kind::merge ? node.operands.size() : node.kind == Node::Kind::element;
      for (std::size_t i = 0; i < sources; ++i) {
        if (seen.insert(node.operands[i]).second) found.push_back(node.operands[i]);
      }
    }
  }
  return found;
}

class Deliveries {
 public:
  /// The result of a broadcast or the like, or of a call that makes one, from which a value may come straight.
  const Node* behind(const Node& value) {
    constexpr std::size_t most_steps = 5;
    for (const Node* node : copies_behind({&value}, most_steps)) {
      if (is_delivery(*node)) return node;
    }
    return nullptr;
  }

 private:
  bool is_delivery(const Node& node) {
    if (node.kind != Node::Kind::outcome) return node.is(Routine::Output::agreed);
    return std::any_of(node.site->callees.begin(), node.site->callees.end(), [&](const Body* callee) {
      const auto output = callee->outputs.find(node.slot);
      if (!callee->has_collectives || output == callee->outputs.end()) return false;
      const auto [entry, is_new] = outputs_.try_emplace(output->second, false);
      if (is_new) entry->second = behind(*output->second) != nullptr;
      return entry->second;
    });
  }

  std::map<const Node*, bool> outputs_;
};

/// Where some ranks keep what they have put into a collective and the others take its result, all have the result. The
/// same goes for a collective that is skipped, as in `if (size > 1) MPI_Bcast(&n, ...)`.
void drop_what_was_sent(Node& merge, Deliveries& deliveries) {
  constexpr std::size_t most_steps = 16;
  const Node* delivery = deliveries.behind(merge);
  if (delivery == nullptr) return;
  const Nodes sent =
      copies_behind(delivery->kind == Node::Kind::output ? delivery->operands : delivery->site->actuals, most_steps);
  const auto is_sent = [&](const Node* node) { return std::find(sent.begin(), sent.end(), node) != sent.end(); };
  // At the head of a loop, the first round does have the earlier value.
  if (is_sent(&merge)) return;
  const auto is_kept = [&](const Node* operand) {
    const Nodes earlier = copies_behind({operand}, most_steps);
    if (std::find(earlier.begin(), earlier.end(), delivery) != earlier.end()) return false;
    // Much starts out as 0 or undefined without being a copy.
    return std::any_of(earlier.begin(), earlier.end(), [&](const Node* node) {
      return is_sent(node) && (node->kind != Node::Kind::constant || node->text->find_first_of("123456789") == 0);
    });
  };
  Nodes operands = merge.operands;
  if (std::erase_if(operands, is_kept) == 0) return;
  merge.operands = std::move(operands);
  if (merge.operands.size() == 1) merge.gates.clear();
}

}  // namespace

void note_broadcasts(std::deque<Node>& nodes) {
  Deliveries deliveries;
  for (Node& node : nodes) {
    if (node.kind == Node::Kind::shared) {
      // The graph does not show in which order these are assigned.
      node.is_broadcast |= std::any_of(node.operands.begin(), node.operands.end(),
                                       [&](const Node* value) { return deliveries.behind(*value) != nullptr; });
    } else if (node.kind == Node::Kind::merge && node.body->has_collectives) {
      drop_what_was_sent(node, deliveries);
    }
  }
}

}  // namespace tutti::analysis
