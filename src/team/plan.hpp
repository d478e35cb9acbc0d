#pragma once

#include <array>
#include <cstddef>

#include "base/settings.hpp"
#include "model/selection.hpp"
#include "node/algorithm.hpp"

namespace tutti {

/// Selection for one situation, resolved so that a call finds its algorithm with a few comparisons.
class Plan {
 public:
  struct Choice {
    std::size_t max_bytes = SIZE_MAX;
    decltype(Algorithm::run) run = nullptr;  ///< null stands for the host
    std::size_t entry = 0;                   ///< its index in the algorithm table
  };

  Plan(const Settings& settings, const Situation& situation);

  const Choice& choose(Collective collective, std::size_t block_bytes) const {
    const Choice* choice = choices_[index_of(collective)].data();
    while (block_bytes > choice->max_bytes) ++choice;
    return *choice;
  }

 private:
  /// By rising size. The last of a list is always left as the host's, which takes any size.
  std::array<std::array<Choice, 8>, collective_count> choices_;
};

}  // namespace tutti
