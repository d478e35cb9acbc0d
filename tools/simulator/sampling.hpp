#pragma once

#include "simulator/playback.hpp"

namespace tutti::tools {

struct Estimate {
  double seconds = 0;
  bool is_extrapolated = false;

  void add(const Estimate& other, double times = 1) {
    seconds += times * other.seconds;
    is_extrapolated |= other.is_extrapolated;
  }
};

/// Plays a pattern of up to about `most_messages` whole. Of a longer one it plays some of the repeated steps, or the
/// start of the pipeline, and works out the rest.
Estimate estimate(const Pattern& pattern, const NodeCosts& costs, Flows& flows, double most_messages);

}  // namespace tutti::tools
