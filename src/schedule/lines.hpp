#pragma once

#include "base/assert.hpp"
#include "schedule/family.hpp"
#include "schedule/pairwise.hpp"
#include "schedule/ring.hpp"

// Collectives that go through the dimensions of a network shape one after the other, each by a plainer algorithm. A
// line is the nodes that differ in one dimension only.

namespace tutti {

/// Runs `inner` among the nodes of one line, on a range of cells of which each node has an equal part.
inline Schedule along(NodeLine line, int node, Cells stretch, bool is_backwards, Schedule (*inner)(Position)) {
  const auto turned = [&](int first, int count = 1) { return is_backwards ? line.length - first - count : first; };
  const int part = stretch.count / line.length;
  Schedule schedule = inner({.node = turned(line.place_of(node)), .nodes = line.length, .cells = line.length});
  while (Step* step = schedule.next()) {
    if (step->has_peer()) step->peer = line.at(turned(step->peer), node);
    for (Cells* cells : {&step->cells, &step->source})
      *cells = {stretch.first + turned(cells->first, cells->count) * part, cells->count * part, cells->area};
    co_yield *step;
  }
}

/// A ring on each line reduce-scatters or allgathers a node's range of cells, which shrinks from line to line.
struct RingsOnLines {
  NetworkShape shape;
  int first_line = 0;
  int line_step = 1;  ///< with -1 and the last line first, each node ends with its own cell
  bool is_backwards = false;

  NodeLine line(int turn) const {
    const int count = narrow<int>(shape.lines().size());
    return shape.lines()[(first_line + turn * line_step + count) % count];
  }

  Cells kept_before(int turn, int node) const {
    Cells kept{0, shape.nodes()};
    for (int past = 0; past < turn; ++past) {
      kept.count /= line(past).length;
      kept.first += line(past).place_of(node) * kept.count;
    }
    return kept;
  }
};

inline Schedule run_rings(RingsOnLines rings, int node, bool reduces, bool gathers) {
  const int count = narrow<int>(rings.shape.lines().size());
  for (int stage = reduces ? 0 : count; stage < (gathers ? 2 * count : count); ++stage) {
    const int turn = stage < count ? stage : 2 * count - 1 - stage;
    Schedule schedule = along(rings.line(turn), node, rings.kept_before(turn, node), rings.is_backwards,
                              stage < count ? reduce_scatter_round_ring : allgather_round_ring);
    while (const Step* step = schedule.next()) co_yield *step;
  }
}

/// Of a reduce-scatter or an allgather.
inline Effort rings_effort(const NetworkShape& shape) {
  double steps = 0;
  for (const NodeLine& line : shape.lines()) steps += line.length - 1;
  return {steps, steps, others_share(shape.nodes()), others_share(shape.nodes())};
}

/// Each line's alltoall routes the blocks by one digit of their receiver, which becomes a digit of their sender. The
/// digits are then rotated, so that the next line's messages are contiguous too.
inline Schedule alltoall_on_lines(NetworkShape shape, int node) {
  const Cells all{0, shape.nodes()};
  for (std::size_t turn = shape.lines().size(); turn-- > 0;) {
    const NodeLine line = shape.lines()[turn];
    Schedule schedule = along(line, node, all, false, alltoall_pairwise);
    while (const Step* step = schedule.next()) co_yield *step;
    co_yield Step::wait();
    const int part = all.count / line.length;
    for (int cell = 0; cell < all.count; ++cell)
      co_yield Step::copy({cell % part * line.length + cell / part, 1}, {cell, 1, Area::spare});
  }
  co_yield Step::copy(all.in(Area::spare), all);
}

inline Effort line_alltoall_effort(const NetworkShape& shape) {
  Effort sum;
  for (const NodeLine& line : shape.lines()) sum = sum + pairwise_alltoall.effort(line.length);
  return sum;
}

/// A tree of trees: the root's tree on the last line, from each of its nodes a tree on the line before, and so on.
template <TreeShape on_a_line>
Family family_on_lines(const Position& position) {
  Family family;
  for (const NodeLine& line : position.shape->lines()) {
    const Position within{.node = line.place_of(position.node),
                          .nodes = line.length,
                          .root = line.place_of(position.root),
                          .radix = position.radix};
    const Family part = on_a_line(within).renumbered([&](int place) { return line.at(place, position.node); });
    for (int i = 0; i < part.child_count; ++i) family.adopt(part.children[i]);
    family.parent = part.parent;
    if (family.parent != Family::nobody) break;
  }
  return family;
}

}  // namespace tutti
