#pragma once

#include <optional>

#include "model/lineup.hpp"
#include "schedule/levels.hpp"

namespace tutti {

/// What a call asks of the network. All its ranks ask the same.
struct Demand {
  Collective collective = Collective::barrier;  ///< as in the catalogue
  std::size_t bytes = 0;                        ///< of a node's whole row of cells
  bool needs_order = false;

  friend bool operator==(const Demand&, const Demand&) = default;
};

struct Tactic {
  const NetworkAlgorithm* algorithm = nullptr;
  std::optional<Levels> levels;  ///< if set, the algorithm runs among their heads
  int slices = 1;
  std::size_t segment_bytes = 0;

  Schedule generate(const Seat& seat) const { return levels ? levels->generate(seat) : algorithm->generate(seat); }
};

/// The one that a model of latency and bandwidth takes for the fastest. `wish` names an algorithm to use if it applies.
/// The result refers to the lineup.
Tactic choose_tactic(const Demand& demand, const Lineup& lineup, std::string_view wish);

/// The pieces in which one rank sends another this many bytes.
std::size_t piece_bytes_between_ranks(std::size_t bytes, const Lineup& lineup);

/// Whether a reduce is so short, and has so few ranks, that each had better send to the root at once than wait for its
/// node.
bool reduces_flatly(std::size_t bytes, const Lineup& lineup);

/// Whether blocks of this size go straight from rank to rank, since collecting them would save nothing.
bool goes_directly(std::size_t block_bytes, const Lineup& lineup);

}  // namespace tutti
