#pragma once

#include <array>
#include <vector>

#include "gpu/driver.hpp"

namespace tutti::gpu {

/// How the GPUs of some ranks reach each other.
struct Wiring {
  /// Consecutive ranks whose GPUs all have the node's best kind of link to each other.
  struct Group {
    int first;
    int end;

    int size() const { return end - first; }
    bool has(int rank) const { return first <= rank && rank < end; }
  };

  int ranks = 0;
  std::array<std::array<Link, most_ranks>, most_ranks> links{};

  Link between(int from, int to) const { return from == to ? Link::same : links[from][to]; }

  /// The best link between two different GPUs.
  Link best() const;

  /// In the order of their ranks, which lets a sum pass from group to group and still be reduced in rank order.
  std::vector<Group> groups() const;
};

}  // namespace tutti::gpu
