#include "analysis/flow.hpp"

#include <algorithm>

#include "analysis/routines.hpp"

namespace tutti::analysis {
namespace {

using Edges = std::vector<std::vector<int>>;

Edges reversed(const Edges& edges) {
  Edges result(edges.size());
  for (int from = 0; from < std::ssize(edges); ++from) {
    for (const int to : edges[from]) result[to].push_back(from);
  }
  return result;
}

/// The blocks that `start` leads to, in reverse postorder.
std::vector<int> reach(const Edges& edges, int start) {
  std::vector<int> order;
  std::vector<bool> seen(edges.size());
  std::vector<std::pair<int, std::size_t>> path = {{start, edges[start].size()}};
  seen[start] = true;
  while (!path.empty()) {
    auto& [block, left] = path.back();
    if (left == 0) {
      order.push_back(block);
      path.pop_back();
    } else if (const int next = edges[block][--left]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, edges[next].size());
    }
  }
  std::reverse(order.begin(), order.end());
  return order;
}

/// The iteration of Cooper, Harvey and Kennedy. The first of `order` has `none`.
std::vector<int> find_dominators(const std::vector<int>& order, const Edges& predecessors) {
  std::vector<int> position(predecessors.size());
  for (int i = 0; i < std::ssize(order); ++i) position[order[i]] = i;
  std::vector<int> nearest(predecessors.size(), none);
  nearest[order.front()] = order.front();
  for (bool changed = true; std::exchange(changed, false);) {
    for (auto block = order.begin() + 1; block != order.end(); ++block) {
      int common = none;
      for (int other : predecessors[*block]) {
        if (nearest[other] == none) continue;
        if (common == none) common = other;
        while (common != other) position[common] > position[other] ? common = nearest[common] : other = nearest[other];
      }
      changed |= std::exchange(nearest[*block], common) != common;
    }
  }
  nearest[order.front()] = none;
  return nearest;
}

Edges find_frontiers(const std::vector<int>& order, const Edges& predecessors, const std::vector<int>& dominator) {
  Edges frontiers(predecessors.size());
  for (const int block : order) {
    for (int runner : predecessors[block]) {
      for (; runner != dominator[block]; runner = dominator[runner]) {
        if (!frontiers[runner].empty() && frontiers[runner].back() == block) break;
        frontiers[runner].push_back(block);
      }
    }
  }
  return frontiers;
}

bool makes_call(const Block& block, const std::function<bool(int)>& is_it) {
  return std::any_of(block.instructions.begin(), block.instructions.end(), [&](const Instruction& instruction) {
    const auto* invocation = std::get_if<Invocation>(&instruction);
    return invocation != nullptr && is_it(invocation->call);
  });
}

/// Keeps the edges that lie on a path from the entry to the exit. False if there is none.
bool prune(Edges& edges, const Function& function) {
  std::vector<char> marks(edges.size());
  for (const int block : reach(edges, function.entry)) ++marks[block];
  for (const int block : reach(reversed(edges), function.exit)) ++marks[block];
  for (std::size_t block = 0; block < edges.size(); ++block)
    std::erase_if(edges[block], [&](int next) { return marks[block] != 2 || marks[next] != 2; });
  return marks[function.entry] == 2;
}

}  // namespace

Flow::Flow(const Function& function, const std::function<bool(int call)>& aborts) {
  const auto calls = [&](std::string_view name) {
    return [&function, name](int call) { return matching_name(*function.calls[call].name) == name; };
  };
  Edges all;
  for (const Block& block : function.blocks) all.push_back(block.successors);
  // After MPI_Finalize, an exit is a way to return.
  std::vector<bool> is_finalized(all.size());
  for (int block = 0; block < std::ssize(all); ++block) {
    if (!makes_call(function.blocks[block], calls("MPI_Finalize"))) continue;
    for (const int later : reach(all, block)) is_finalized[later] = true;
  }
  successors = all;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Block& block = function.blocks[i];
    if (!block.stops && !makes_call(block, aborts) && !makes_call(block, calls("MPI_Abort"))) continue;
    all[i] = {function.exit};
    successors[i] = is_finalized[i] ? all[i] : std::vector<int>();
  }
  returns = prune(successors, function);
  if (!returns) {
    successors = all;
    if (!prune(successors, function)) successors[function.entry] = {function.exit};
  }
  predecessors = reversed(successors);
  order = reach(successors, function.entry);
  const std::vector<int> backwards = reach(predecessors, function.exit);
  dominator = find_dominators(order, predecessors);
  post_dominator = find_dominators(backwards, successors);
  joins = find_frontiers(order, predecessors, dominator);
  controllers = find_frontiers(backwards, successors, post_dominator);
}

bool Flow::dominates(int first, int second) const {
  while (second != none && second != first) second = dominator[second];
  return second == first;
}

std::vector<int> Flow::deciders(int block, const std::function<bool(int)>& is_within) const {
  std::vector<int> found = {block};
  for (std::size_t at = 0; at < found.size(); ++at) {
    if (!is_within(found[at])) continue;
    for (const int branch : controllers[found[at]]) {
      if (std::find(found.begin() + 1, found.end(), branch) == found.end()) found.push_back(branch);
    }
  }
  found.erase(found.begin());
  return found;
}

}  // namespace tutti::analysis
