#pragma once

#include "bench/timer.hpp"
#include "mpi/binding/trial.hpp"
#include "tune/lab.hpp"

namespace tutti::tools {

/// Thrown on all ranks together.
struct WrongExperiment {
  Experiment experiment;
};

/// Measures in this MPI job, which runs under Tutti.
class MpiLab : public Lab {
 public:
  /// Collective. Throws Error on all ranks if Tutti does not serve the job. `batch_seconds` is how long it calls one
  /// method before it turns to the next.
  explicit MpiLab(double batch_seconds);

  const Placement& placement() const override { return placement_; }
  const Settings& settings() const override { return settings_; }
  std::vector<Tier> tiers() const override;
  double seconds() override;
  std::vector<Sample> probe(std::span<const Experiment> experiments) override;
  std::vector<double> race(const CallShape& call, std::span<const Method> methods) override;
  double race_seconds(double call_seconds) const override;
  std::vector<double> share_out(std::size_t count, FunctionRef<double(std::size_t)> work) override;
  void show(double done, const std::string& activity) override;

  bool speaks() const { return rank_ == 0; }
  /// Whether a race goes on with methods that are far behind.
  bool is_patient = false;

 private:
  struct Candidate;

  Ranks group_of(bool is_member) const;
  void hold_rounds(const Ranks& group, std::span<Candidate> entrants, Pacing pacing, bool drops);

  double start_ = now();
  double batch_seconds_;
  int rank_ = 0;
  Settings settings_;
  Placement placement_;
  Ranks everyone_;  ///< whose waits spare the CPU
  std::vector<std::pair<Party, Ranks>> groups_;
  decltype(&tutti_survey) survey_;
  decltype(&tutti_impose) impose_;
};

}  // namespace tutti::tools
