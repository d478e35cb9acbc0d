#pragma once

#include "analysis/finding.hpp"
#include "analysis/groups.hpp"

namespace tutti::analysis {

struct Analysis {
  explicit Analysis(const Program& program) : graph(program), groups(graph, origins) {}

  Graph graph;
  Origins origins;
  Groups groups;
  Findings findings;
};

/// Finds branches that ranks take differently, and whose arms make different collective calls.
void check_order(Analysis& analysis);

/// Finds calls whose root, operator, datatype or communicator depends on the rank.
void check_arguments(Analysis& analysis);

/// Finds collectives that several OpenMP threads make, or that threads make in no fixed order.
void check_threads(Analysis& analysis);

/// The datatype whose signature all ranks must share, or null.
const Node* common_datatype(const Site& site);

/// Whether two constants cannot both be right for an argument of one call.
bool conflict(Name first, Name second);

}  // namespace tutti::analysis
