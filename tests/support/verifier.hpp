#pragma once

#include "base/collective.hpp"
#include "base/function_ref.hpp"
#include "schedule/schedule.hpp"

namespace tutti {

/// What a schedule claims to do.
struct Claim {
  Collective collective;  ///< as in the catalogue
  int nodes = 1;          ///< below 65,535
  int root = 0;
  int cells = 1;
  int variant = 0;
  bool keeps_order = false;
};

/// Runs all nodes' schedules on symbols, with sends that wait for their receives. Throws Error, naming the node and the
/// fault, unless every block arrives, every input is reduced exactly once, no cell is touched while it is in flight,
/// and all nodes finish.
void verify(const Claim& claim, FunctionRef<Schedule(Position)> generate);

}  // namespace tutti
