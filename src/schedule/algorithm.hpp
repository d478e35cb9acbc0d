#pragma once

#include <bit>
#include <string_view>

#include "schedule/schedule.hpp"

namespace tutti {

/// What a schedule costs. `load` and `fill` count bytes per byte of its row of cells.
struct Effort {
  double hops = 0;      ///< messages that follow each other on its longest path
  double messages = 0;  ///< of its busiest node
  double load = 0;      ///< what its busiest link carries one way
  double fill = 0;      ///< what has to be sent before its longest path ends

  constexpr Effort operator+(const Effort& other) const {
    return {hops + other.hops, messages + other.messages, load + other.load, fill + other.fill};
  }
};

/// Distant partners share the links between switches, where neighbours need not. This is for schedules that keep most
/// bytes near and in step, and the other for the rest; it lies between a simulated fat tree and a dragonfly.
inline constexpr double far_load = 1.1;
inline constexpr double scattered_load = 1.4;

constexpr int ceil_log2(int nodes) { return std::bit_width(static_cast<unsigned>(nodes - 1)); }
constexpr int power_of_two_in(int nodes) { return static_cast<int>(std::bit_floor(static_cast<unsigned>(nodes))); }
constexpr double others_share(int nodes) { return 1 - 1.0 / nodes; }

constexpr int one_slice(int /*nodes*/) { return 1; }
constexpr int slice_per_node(int nodes) { return nodes; }

/// One way to run one collective among nodes.
struct NetworkAlgorithm {
  std::string_view name;
  std::string_view summary;
  Schedule (*generate)(Position);
  Effort (*effort)(int nodes) = nullptr;  ///< null if it cannot run without its shape
  /// It reduces only neighbours, with the lower on the left.
  bool keeps_order = false;
  /// Into how many cells it cuts a vector. A collective with a block for each node has that many cells anyway.
  int (*slices)(int nodes) = one_slice;
  bool needs_equal_cells = false;
  bool has_radix = false;
  /// It repeats a step many times, and each message is sent and received after equally many waits. So a simulation may
  /// leave steps out.
  bool is_in_step = false;
  Effort (*shaped_effort)(const NetworkShape&) = nullptr;
  NetworkShape::Kind shape = NetworkShape::Kind::unknown;  ///< that it makes use of

  bool uses(const NetworkShape* known) const {
    return known != nullptr && shaped_effort != nullptr && known->kind() == shape;
  }
  bool runs_on(const NetworkShape* known) const { return effort != nullptr || uses(known); }
};

}  // namespace tutti
