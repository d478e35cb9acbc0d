#pragma once

#include <string>

#include "network/graph.hpp"

namespace tutti::tools {

/// A network by its name, such as "torus:8x8x4", or else from the edge list at that path. A name without a size is made
/// for `nodes`, and may get more; 0 stands for no wish. Throws Error.
Graph find_network(const std::string& name, int nodes);

}  // namespace tutti::tools
