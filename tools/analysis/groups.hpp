#pragma once

#include "analysis/origins.hpp"
#include "analysis/variance.hpp"

namespace tutti::analysis {

/// Tells what may differ among the ranks of a communicator. A **group** is the origin of a communicator that is no
/// duplicate of another.
class Groups {
 public:
  Groups(const Graph& graph, Origins& origins) : graph_(graph), origins_(origins) {}

  /// The variance in one of the communicator's groups, if the value varies in all of them; else null.
  const Variance* varies(const Node& value, const Handle& comm);

  /// The variance in one group. Null if that has a single rank.
  const Variance* variance_in(const Node& group);

  const std::set<const Node*>& of(const Handle& comm);

 private:
  /// Those that it has been split from, and their own.
  const std::set<const Node*>& ancestors(const Node& group);
  const std::set<const Node*>& of_comm(const Node& output) { return of(*origins_.of(*output.site->comm)); }
  Variance::Part part_of(const Node& output, const Node& group);

  const Graph& graph_;
  Origins& origins_;
  std::map<const Handle*, std::set<const Node*>> groups_;
  std::map<const Node*, std::set<const Node*>> ancestors_;
  std::map<const Node*, Variance> variances_;
};

}  // namespace tutti::analysis
