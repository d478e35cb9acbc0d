#pragma once

#include <optional>

#include "coll/select/hier_plan.hpp"

namespace tutti {

/// The seconds that the model expects a call to take, from when all its ranks have entered until the last one leaves.
/// Empty if the model lacks a level that the call needs, or if the MPI does the work.
std::optional<double> forecast(const Model& model, const Placement& placement, const Settings& settings,
                               const CallShape& call, const Method& method);

/// The seconds of a whole call: `wire` seconds between the nodes, combined with the subteams' work within them.
double with_node_phases(double wire, const HierPlan& plan, const Model& model, const Placement& placement,
                        const Settings& settings, const CallShape& call);

}  // namespace tutti
