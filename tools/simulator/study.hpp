#pragma once

#include "simulator/workloads.hpp"

namespace tutti::tools {

/// What to simulate: each workload on each network, and a collective by each of the algorithms that applies.
struct Study {
  Hardware hardware;
  std::vector<Network> networks;
  std::vector<Workload> workloads;
  std::vector<std::string> algorithms;  ///< beside the default; "all" stands for all

  /// Such as "256 nodes of 4 ranks".
  std::string conditions() const;
};

struct Forecast {
  Estimate estimate;
  std::string way;  ///< of a collective
};

/// One workload by one method.
struct StudyRow {
  const Workload* workload;
  Method method;
  std::vector<std::optional<Forecast>> by_network;  ///< empty where the method does not apply

  std::string label() const;
};

struct Forecasts {
  const Study& study;
  std::vector<StudyRow> rows;
  std::vector<std::optional<Paths>> paths;  ///< by network; a platform has none

  /// Of a network beside the first, as a geometric mean over the workloads.
  double speed(std::size_t network) const;

  /// Pearson's, between the logarithms of the networks' speeds and of their mean path lengths, in one row or else over
  /// all. Empty unless three networks have both, and they differ.
  std::optional<double> correlation(const StudyRow* row) const;
};

/// Shows its progress on stderr. With `varies_knobs` it also tries the parameters of each collective's best algorithm.
Forecasts run_study(const Study& study, bool varies_knobs);

std::string to_table(const Forecasts& forecasts);
std::string to_json(const Forecasts& forecasts);
std::string to_svg(const Forecasts& forecasts);

/// For a study of one network, in which the sizes of each collective follow each other and rise.
Tuning to_tuning(const Forecasts& forecasts);

}  // namespace tutti::tools
