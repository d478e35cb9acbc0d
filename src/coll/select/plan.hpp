#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "base/settings.hpp"
#include "coll/shm/algorithm.hpp"
#include "model/selection.hpp"

namespace tutti {

/// Whether the team and the settings allow the algorithm at all.
bool can_run(Collective collective, std::string_view name, const Settings& settings, const Situation& situation);

/// The rules for a collective under the settings and a tuning. The first rule that fits a call, and whose algorithm
/// does not decline it, applies. Only a tuned rule can name "host", the MPI. Empty if the collective is switched off.
std::vector<Rule> rules_for(Collective collective, const Settings& settings, const Situation& situation,
                            std::span<const TunedRule> tuned);

/// Selection for one situation, resolved so that a call finds its algorithm with a few comparisons.
class Plan {
 public:
  struct Choice {
    std::size_t max_bytes = SIZE_MAX;
    std::size_t min_bytes = 0;
    decltype(Algorithm::run) run = nullptr;  ///< null stands for the MPI
    Knobs knobs;
    std::uint32_t entry = 0;  ///< its index in the algorithm table
    bool may_decline = false;
    bool on_trial = false;
    bool is_flag = false;
    bool is_tuned = false;  ///< after a tuned choice of the MPI come those for calls that must not go there
    /// For a `v` collective, in place of `min_bytes`.
    std::size_t min_own_bytes = 0;

    /// This choice or the first after it that is for blocks of this size.
    const Choice& first_for(std::size_t block_bytes) const {
      const Choice* choice = this;
      while (block_bytes > choice->max_bytes || block_bytes < choice->min_bytes) ++choice;
      return *choice;
    }
    /// The choice to try if this one declines.
    const Choice& next_for(std::size_t block_bytes) const { return (this + 1)->first_for(block_bytes); }
  };

  Plan(const Settings& settings, const Situation& situation, std::span<const TunedRule> tuned = {});

  const Choice& choose(Collective collective, std::size_t block_bytes) const {
    return choices_[index_of(collective)].front().first_for(block_bytes);
  }

 private:
  /// In the order in which they are tried. The last choice of each list is the MPI, which takes any size.
  std::array<std::vector<Choice>, collective_count> choices_;
};

}  // namespace tutti
