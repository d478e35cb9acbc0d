#pragma once

#include "network/graph.hpp"

// docs/formats.md has the format. What was released must stay readable.

namespace tutti::tools {

/// Throws Error, naming the cause and any line, unless the file holds a connected graph.
Graph read_edge_list(const std::string& path);

std::string to_edge_list(const Graph& graph);

}  // namespace tutti::tools
