#pragma once

#include "tune/lab.hpp"

namespace tutti::tools {

struct Findings {
  std::vector<TunedRule> rules;
  std::size_t skipped = 0;  ///< calls for which the time did not suffice
  double gain = 1;  ///< the geometric mean, over the calls that were raced, of the default's time by the winner's
};

/// The sizes at which a collective is tuned: from 8 bytes up by factors of 4, as far as memory allows.
std::vector<std::size_t> tuning_sizes(const Placement& placement, Collective collective);

/// Finds the fastest method for each wanted call, where a size of 0 stands for all. The model names the few that are
/// worth a race, and between sizes with one clear winner nothing is measured. It ends before `lab.seconds()` passes the
/// deadline, having gone from coarse to fine.
Findings search(Lab& lab, const Model& model, std::span<const CallShape> wanted, double deadline_seconds);

}  // namespace tutti::tools
