#include "bench/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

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
  std::string text = fmt::format("{}, {} rank{}", mpi.title(), plan.ranks, plan.ranks > 1 ? "s" : "");
  if (plan.skew_us > 0) text += fmt::format(", skew up to {} us", plan.skew_us);
  if (plan.is_on_gpu) text += ", buffers on GPUs and staged for the MPI";
  for (const auto& [name, value] : plan.choices.given) text += fmt::format(", {}={}", name, value);
  return text;
}

}  // namespace tutti::tools
