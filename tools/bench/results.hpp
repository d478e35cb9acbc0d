#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "bench/plan.hpp"

namespace tutti::tools {

/// The median microseconds per call in one cell.
struct Timing {
  Cell cell;
  double tutti_us = 0;
  double host_us = 0;

  double speedup() const { return host_us / tutti_us; }
};

/// One line of the library's summary: how many calls of a collective took one path.
struct PathCount {
  std::string collective;  ///< or "message"
  std::string algorithm;   ///< "host" if Tutti passed them on
  std::uint64_t calls = 0;
  std::string reason;  ///< why it did
};

struct BenchResults {
  BenchPlan plan;
  MpiRelease mpi;
  std::vector<Timing> timings;  ///< one per cell of the plan
  std::vector<PathCount> paths;

  double geometric_mean() const;
  const Timing& worst() const;
  /// Such as "Open MPI 4.1.4, 2 ranks".
  std::string conditions() const;
};

/// Runs the job, showing its progress on stderr. Throws Error if it fails, gives a wrong result or ran without Tutti.
BenchResults measure(const BenchPlan& plan);

std::string to_table(const BenchResults& results);
std::string to_json(const BenchResults& results);
std::string to_svg(const BenchResults& results);

}  // namespace tutti::tools
