// `tutti bench -- PROGRAM`: whether Tutti helps the user's own job.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "commands.hpp"

namespace tutti::tools {

/// How many times as fast one mode is as another, with its 95% confidence interval.
struct Speedup {
  double mean = 1;
  double low = 1;
  double high = 1;
};

/// From runs that took turns, three or more of each.
Speedup speedup_of(const std::vector<double>& seconds, const std::vector<double>& other_seconds);

/// One way to run the program.
struct Mode {
  bool has_tutti = true;
  std::vector<std::string> flags;  ///< beyond the user's own
  std::vector<double> seconds;     ///< of each round
  int failure = 0;                 ///< the exit status with which it dropped out

  std::string name() const;
  /// The geometric mean, so that the ratio of two is their speed-up.
  double mean_seconds() const;
};

struct ProgramResults {
  std::vector<std::string> command;
  int ranks = 0;
  Launching launching;
  std::map<std::string, std::string> settings;
  std::vector<Mode> modes;  ///< without Tutti first, then with fewer flags before more

  Speedup speedup(const Mode& mode) const { return speedup_of(mode.seconds, modes.front().seconds); }

  /// The mode with Tutti to use: one with more flags only if it is clearly faster. Null if all have failed.
  const Mode* best() const;
  /// "faster", "slower" or "unclear".
  std::string verdict() const;
};

/// Throws Error if the program fails without Tutti.
ProgramResults measure_program(const BenchOptions& options);

std::string to_table(const ProgramResults& results);
std::string to_json(const ProgramResults& results);
std::string to_svg(const ProgramResults& results);

}  // namespace tutti::tools
