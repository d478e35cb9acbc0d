#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/collective.hpp"
#include "base/knobs.hpp"
#include "model/tuning.hpp"

namespace tutti {

/// What selection knows of a team. All its ranks know the same.
struct Situation {
  int ranks = 1;
  bool oversubscribed = false;        ///< one of its ranks has to share its CPUs
  int domains = 1;                    ///< in how many sockets, NUMA domains or caches its ranks run
  Tier tier = Tier::cache;            ///< the level of the model for the team's calls
  std::size_t cache_bytes = 2 * mib;  ///< the least share of the cache that any of its ranks has
  bool heaps = false;                 ///< ranks can reach each other's heaps
  bool all_in_heap = false;           ///< and every large block is allocated there
  bool cma = false;
  bool is_subteam = false;  ///< part of a hierarchical team, so no call can go to the MPI

  /// Whether the team has too many ranks, or has them too far apart, for each rank to poll all others.
  bool is_wide() const;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison's literal 0 for a pointer
  friend auto operator<=>(const Situation&, const Situation&) = default;
};

/// Use `algorithm` for blocks of `min_bytes` to `max_bytes`, as far as it accepts them. In a `v` collective `min_bytes`
/// applies to each rank's longest block, and `max_bytes` is ignored.
struct Rule {
  std::string_view algorithm;
  std::size_t max_bytes = SIZE_MAX;
  std::size_t min_bytes = 0;
  bool on_trial = false;  ///< only where it wins a race against the rules after it
  Knobs knobs;
  const TunedRule* origin = nullptr;  ///< if a tuning has put it here
};

/// The rules for a collective. The first rule that fits a call, and whose algorithm does not decline it, applies.
std::vector<Rule> default_rules(Collective collective, const Situation& situation);

}  // namespace tutti
