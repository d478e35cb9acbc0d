#pragma once

#include <optional>

#include "base/knobs.hpp"
#include "model/node_layout.hpp"
#include "schedule/levels.hpp"

namespace tutti {

/// What a call asks of the network. All its ranks ask the same.
struct Demand {
  Collective collective = Collective::barrier;  ///< as in the catalogue
  std::size_t bytes = 0;                        ///< of a node's whole row of cells
  bool needs_order = false;

  friend bool operator==(const Demand&, const Demand&) = default;
};

/// What the settings and the tuning want of a call.
struct Preferences {
  std::string_view schedule = "auto";  ///< to use if it applies
  Knobs knobs;
  Prices prices;
  const NetworkShape* shape = nullptr;  ///< if it is known
  std::size_t budget_bytes = 16 * mib;  ///< of scratch space, for the segments that are in flight

  /// Without a root, segments go round-robin to this many leaders of a node. A few cores fill a node's link, and each
  /// further leader opens more connections.
  std::size_t leaders() const { return knobs.leaders > 0 ? knobs.leaders : 4; }

  Leaders leaders_of(std::size_t segment) const {
    return {.turn = narrow<int>(segment % leaders()), .count = narrow<int>(leaders())};
  }

  friend bool operator==(const Preferences&, const Preferences&) = default;
};

struct NetworkSelection {
  const NetworkAlgorithm* algorithm = nullptr;
  std::optional<Levels> levels;  ///< if set, the algorithm runs among the roots of the groups' trees
  int slices = 1;
  std::size_t segment_bytes = 0;
  int radix = 0;
  const NetworkShape* shape = nullptr;

  Schedule generate(Position position) const {
    if (radix > 0) position.radix = radix;
    position.shape = shape;
    return levels ? levels->generate(position) : algorithm->generate(position);
  }
};

/// The algorithm that a model of latency and bandwidth expects to be fastest, as far as the preferences leave a choice.
/// The result points into the node layout and the shape.
NetworkSelection choose_selection(const Demand& demand, const NodeLayout& node_layout, const Preferences& preferences);

/// The size of the pieces in which one rank sends another this many bytes.
std::size_t piece_bytes_between_ranks(std::size_t bytes, const Preferences& preferences);

/// Whether a reduce is so short, and has so few ranks, that each rank should send to the root at once and not wait for
/// its node.
bool reduces_flatly(std::size_t bytes, const NodeLayout& node_layout, const Preferences& preferences);

/// Whether blocks of this size go straight from rank to rank, since collecting them on a leader would save nothing.
bool goes_directly(std::size_t block_bytes, const NodeLayout& node_layout, const Preferences& preferences);

}  // namespace tutti
