#include "simulator/routes.hpp"

#include <algorithm>
#include <utility>

namespace tutti::tools {
namespace {

int next_on_torus(const NetworkShape& shape, int at, int to) {
  const NodeLine* line = shape.lines().data();
  while (line->place_of(at) == line->place_of(to)) ++line;
  const int place = line->place_of(at);
  const int ahead = (line->place_of(to) - place + line->length) % line->length;
  // Halfway round, odd and even places go opposite ways.
  return line->at((place + (2 * ahead + place % 2 <= line->length ? 1 : line->length - 1)) % line->length, at);
}

}  // namespace

Routes::Routes(const Graph& graph) : graph_(graph), distances_(graph.nodes) {
  for (const auto& [one, other] : graph.edges()) ends_.insert(ends_.end(), {{one, other}, {other, one}});
  std::ranges::sort(ends_);
}

void Routes::operator()(int from, int to, FunctionRef<void(int link)> take) const {
  const bool is_torus = graph_.shape.kind() == NetworkShape::Kind::torus;
  if (!is_torus && distances_[to].empty()) distances_[to] = graph_.distances_from(to);
  for (int at = from, digits = to; at != to;) {
    const int next = is_torus ? next_on_torus(graph_.shape, at, to) : next_towards(at, to, digits);
    take(static_cast<int>(std::ranges::lower_bound(ends_, std::pair(at, next)) - ends_.begin()));
    at = next;
  }
}

int Routes::next_towards(int at, int to, int& digits) const {
  const std::vector<Graph::Distance>& distances = distances_[to];
  if (distances[at] == 1) return to;
  choices_.clear();
  for (const int other : graph_.neighbours[at]) {
    if (distances[other] < distances[at]) choices_.push_back(other);
  }
  const int count = static_cast<int>(choices_.size());
  return choices_[std::exchange(digits, digits / count) % count];
}

}  // namespace tutti::tools
