#pragma once

#include <compare>
#include <cstddef>
#include <string_view>
#include <vector>

#include "base/collective.hpp"

namespace tutti {

/// What selection knows of a team. All its ranks know the same.
struct Situation {
  int ranks = 1;
  bool crowded = false;  ///< the node's ranks outnumber its CPUs

  friend auto operator<=>(const Situation&, const Situation&) = default;
};

/// Use `algorithm` for blocks of up to `max_bytes`, as far as it takes them.
struct Rule {
  std::string_view algorithm;
  std::size_t max_bytes;
};

/// The rules for a collective, of which the first that fits a call applies.
std::vector<Rule> default_rules(Collective collective, const Situation& situation);

}  // namespace tutti
