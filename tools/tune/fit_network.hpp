#pragma once

#include "tune/lab.hpp"

namespace tutti::tools {

/// Fills in the network's level, after those within a node. Messages between two nodes give a first guess, which is
/// then adjusted until the model also gives the times of a few calls among all nodes.
void fit_network(Lab& lab, Model& model);

}  // namespace tutti::tools
