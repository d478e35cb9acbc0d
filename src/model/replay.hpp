#pragma once

#include "base/function_ref.hpp"
#include "model/model.hpp"
#include "schedule/schedule.hpp"

namespace tutti {

/// A call between nodes that are all alike.
struct Traffic {
  FunctionRef<Schedule(Position)> generate;
  int nodes;
  int cells;  ///< of equal size
  double row_bytes;
  int segments = 1;
  int lanes = 1;    ///< segments that a node has under way at once
  int leaders = 1;  ///< CPUs of a node that take segments by turns
};

/// Runs every node's schedule against the clock of the model, and returns the seconds until the last one ends. Flows
/// queue at their sender's link and, with contention, also at their receiver's and at what all nodes share. A long
/// pipeline is worked out from its start.
double replay(const Level& network, const Traffic& traffic);

}  // namespace tutti
