#include "bench/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace tutti::tools {

double BenchResults::geometric_mean() const {
  double sum = 0;
  for (const Timing& timing : timings) sum += std::log(timing.speedup());
  return std::exp(sum / static_cast<double>(timings.size()));
}

const Timing& BenchResults::worst() const {
  return *std::min_element(timings.begin(), timings.end(),
                           [](const Timing& a, const Timing& b) { return a.speedup() < b.speedup(); });
}

std::string BenchResults::conditions() const {
  std::string text =
      fmt::format("{} {}, {} rank{}", plan.family.title, mpi_version, plan.ranks, plan.ranks > 1 ? "s" : "");
  if (plan.skew_us > 0) text += fmt::format(", skew up to {} us", plan.skew_us);
  for (const auto& [name, value] : plan.choices.given) text += fmt::format(", {}={}", name, value);
  return text;
}

std::string describe(const Cell& cell) {
  const std::string name(name_of(cell.collective));
  return cell.block_bytes == 0 ? name : name + ' ' + format_bytes(cell.block_bytes);
}

}  // namespace tutti::tools
