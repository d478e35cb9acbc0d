#pragma once

#include "model/costs.hpp"
#include "network/graph.hpp"

namespace tutti::tools {

std::string to_dot(const Graph& graph);

/// The nodes on a circle in their order, and switches on smaller ones.
std::string to_svg(const Graph& graph, std::string_view caption);

/// A platform for SimGrid, whose links carry their rate in each direction.
std::string to_platform(const Graph& graph, const Link& link);

}  // namespace tutti::tools
