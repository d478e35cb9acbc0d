#pragma once

#include <unordered_map>

#include "analysis/graph.hpp"

namespace tutti::analysis {

/// The nodes of which a value may be a copy. For a communicator these are constants and the calls that make one. Two
/// handles with the same origins are taken to be the same.
struct Handle {
  std::vector<const Node*> origins;  ///< without null handles
  bool is_indexed = false;           ///< it may be out of an array

  /// The name or number, if it is always one constant; else null.
  Name constant() const;
  auto operator<=>(const Handle&) const = default;  // NOLINT(modernize-use-nullptr): a fault of clang-tidy 14
};

/// What is known of a function's inputs in one call, by slot. Null where nothing is.
using Bindings = std::vector<const Handle*>;

class Origins {
 public:
  /// Equal handles have one address. Without a binding, an input comes from all callers.
  const Handle* of(const Node& node, const Bindings& bindings = {});

  /// Only if it is a constant there; else null. This is quick for any value.
  const Handle* if_constant(const Node* node, const Bindings& bindings);

  Bindings bind(const Site& site, const Body& callee, const Bindings& of_caller);

  /// Visits a node and all those through which it may have been copied.
  static void trace(const Node& node, const std::function<void(const Node&, bool is_origin)>& visit);

 private:
  std::set<Handle> handles_;
  std::unordered_map<const Node*, const Handle*> known_;
  std::unordered_map<std::uint64_t, const Node*> by_key_;
};

}  // namespace tutti::analysis
