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
  int lanes = 1;    ///< segments that a node has in flight at once
  int leaders = 1;  ///< CPUs of a node that take segments round-robin
};

/// Simulates every node's schedule with the model's times, and returns the seconds until the last node ends. Flows
/// queue at their sender's link and, with contention, also at their receiver's and at the resources that all nodes
/// share. A long pipeline is extrapolated from its first segments.
double replay(const Level& network, const Traffic& traffic);

}  // namespace tutti
