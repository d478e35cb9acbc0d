#pragma once

#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "base/text.hpp"
#include "coll/select/candidates.hpp"

namespace tutti::tools {

/// Some ranks of the job that make a call while the others wait.
struct Party {
  enum class Kind : std::uint8_t { all, one, pair, node } kind = Kind::all;
  Tier tier = Tier::cache;  ///< that parts a pair

  friend bool operator==(const Party&, const Party&) = default;
};

struct Experiment {
  Party party;
  CallShape call;
  Method method;

  friend bool operator==(const Experiment&, const Experiment&) = default;
};

/// Seconds per call.
struct Sample {
  double slowest = 0;   ///< rank
  double quickest = 0;  ///< rank
};

/// The job in which `tutti tune` measures. Every rank makes the same calls and gets the same answers.
class Lab {
 public:
  virtual ~Lab() = default;

  virtual const Placement& placement() const = 0;
  virtual const Settings& settings() const = 0;
  /// Those for which it has a pair of ranks.
  virtual std::vector<Tier> tiers() const = 0;
  /// Since it started.
  virtual double seconds() = 0;

  /// Times each call by itself, as the model has it.
  virtual std::vector<Sample> probe(std::span<const Experiment> experiments) = 0;

  /// Times the methods in turns on all ranks, as a program would meet them, and gives up early on the hopeless.
  virtual std::vector<double> race(const CallShape& call, std::span<const Method> methods) = 0;
  /// About how long a race takes for each method whose calls take this long.
  virtual double race_seconds(double call_seconds) const = 0;

  /// Gives every rank what `work` returns for each index below `count`, having shared the indices out.
  virtual std::vector<double> share_out(std::size_t count, FunctionRef<double(std::size_t)> work) = 0;

  /// Tells the user. `done` runs from 0 to 1.
  virtual void show(double done, const std::string& activity) = 0;

  /// One for each experiment, and each method of a race.
  std::size_t measurements = 0;
};

}  // namespace tutti::tools
