#pragma once

#include <bit>
#include <string_view>

#include "schedule/schedule.hpp"

namespace tutti {

/// What a schedule costs. `load` and `fill` are in multiples of the size of the whole row of cells.
struct Effort {
  double hops = 0;      ///< messages that follow each other on the longest path
  double messages = 0;  ///< of the busiest node
  double load = 0;      ///< what the busiest link carries in one direction
  double fill = 0;      ///< what has to be sent before the longest path ends

  constexpr Effort operator+(const Effort& other) const {
    return {hops + other.hops, messages + other.messages, load + other.load, fill + other.fill};
  }
};

/// Factors on the load, since distant partners share the links between switches, where neighbours need not. `far_load`
/// is for schedules that send most bytes to near partners in lockstep, and `scattered_load` for the rest. The values
/// lie between those of a simulated fat tree and a dragonfly.
inline constexpr double far_load = 1.1;
inline constexpr double scattered_load = 1.4;

constexpr int ceil_log2(int nodes) { return std::bit_width(static_cast<unsigned>(nodes - 1)); }
constexpr int power_of_two_in(int nodes) { return static_cast<int>(std::bit_floor(static_cast<unsigned>(nodes))); }
constexpr double others_share(int nodes) { return 1 - 1.0 / nodes; }

constexpr int one_slice(int /*nodes*/) { return 1; }
constexpr int slice_per_node(int nodes) { return nodes; }

/// An algorithm for one collective among nodes.
struct NetworkAlgorithm {
  std::string_view name;
  std::string_view summary;
  Schedule (*generate)(Position);
  Effort (*effort)(int nodes) = nullptr;  ///< null if the algorithm cannot run without its network shape
  /// True if the algorithm reduces only neighbouring operands, with the lower node's on the left.
  bool keeps_order = false;
  /// Into how many cells the algorithm cuts a vector. A collective of blocks has a cell for each node anyway.
  int (*slices)(int nodes) = one_slice;
  bool needs_equal_cells = false;
  bool has_radix = false;
  /// True if the algorithm repeats a step many times, and each message is sent and received after equally many waits. A
  /// simulation may then leave steps out.
  bool is_in_step = false;
  Effort (*shaped_effort)(const NetworkShape&) = nullptr;
  NetworkShape::Kind shape = NetworkShape::Kind::unknown;  ///< the kind that the algorithm makes use of

  bool uses(const NetworkShape* known) const {
    return known != nullptr && shaped_effort != nullptr && known->kind() == shape;
  }
  bool runs_on(const NetworkShape* known) const { return effort != nullptr || uses(known); }
};

}  // namespace tutti
