// The collective calls on a stretch of a function, with those of its callees, in a form in which equal ones compare
// equal.
#pragma once

#include "analysis/origins.hpp"

namespace tutti::analysis {

/// A collective call. The constants are null where they are not known.
struct Step {
  const Site* site = nullptr;
  const Site* entry = nullptr;  ///< the call in the function at hand that is it, or leads to it
  const Handle* comm = nullptr;
  Name root = nullptr;
  Name op = nullptr;
  Name type = nullptr;
};

/// A step, or a branch whose arms differ, or else the way back to the head of a loop.
struct Item {
  std::uint64_t hash = 0;
  Step first;  ///< without a site for the way back

  bool is_way_back() const { return first.site == nullptr; }
  bool operator==(const Item& other) const { return hash == other.hash; }
};

using Sequence = std::vector<Item>;

/// Makes the sequences of calls on some of the communicators.
class Tracer {
 public:
  Tracer(Origins& origins, std::function<bool(const Handle&)> counts) : origins_(origins), counts_(std::move(counts)) {}

  /// One way through a function.
  class Walk {
   public:
    Walk(Tracer& tracer, const Body& body, Bindings bindings)
        : tracer_(tracer), body_(body), bindings_(std::move(bindings)) {}

    /// From an arm of a branch up to the block `stop`.
    Sequence arm(int branch, std::size_t which, int stop);

    /// From now on, conditions that compute the same as the branch's go the way of this arm.
    void assume(int branch, std::size_t which);

    /// The branches that have gone so.
    const std::set<int>& assumed_branches() const { return assumed_branches_; }

    Sequence from(int block, int stop);

   private:
    void add_calls(int block, Sequence& sequence);
    Sequence choose(int branch);
    std::optional<bool> decide(int branch);

    Tracer& tracer_;
    const Body& body_;
    Bindings bindings_;
    std::set<int> open_;
    std::map<int, Sequence> choices_;
    std::optional<std::pair<std::uint64_t, bool>> assumption_;
    std::set<int> assumed_branches_;
  };

 private:
  const Sequence& of(const Body& body, const Bindings& bindings);

  Origins& origins_;
  std::function<bool(const Handle&)> counts_;
  std::map<std::pair<const Body*, Bindings>, Sequence> known_;
};

}  // namespace tutti::analysis
