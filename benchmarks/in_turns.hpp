#pragma once

#include <array>
#include <functional>
#include <vector>

#include "base/median.hpp"

namespace tutti {

/// The medians of `measure(0)`, which goes through Tutti, and of `measure(1)`, on the host alone, taken in turns.
inline std::array<double, 2> in_turns(int turns, const std::function<double(int)>& measure) {
  std::array<std::vector<double>, 2> times;
  for (int turn = 0; turn < turns; ++turn) {
    for (const int side : {0, 1}) times[side].push_back(measure(side));
  }
  return {median(times[0]), median(times[1])};
}

}  // namespace tutti
