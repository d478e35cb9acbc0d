// From the times of a program's runs to the mode that is advised.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "bench/program.hpp"

namespace tutti::tools {
namespace {

/// The 97.5% quantile of Student's t, by its series in 1/n. From two degrees of freedom on it errs by under 1%.
double student_quantile(double freedom) {
  return 1.95996 + (2.37227 + (2.8225 + (2.55585 + 1.58953 / freedom) / freedom) / freedom) / freedom;
}

}  // namespace

Speedup speedup_of(const std::vector<double>& seconds, const std::vector<double>& other_seconds) {
  std::vector<double> logs(seconds.size());
  std::ranges::transform(other_seconds, seconds, logs.begin(),
                         [](double other, double own) { return std::log(other / own); });
  const auto rounds = static_cast<double>(logs.size());
  const double mean = std::reduce(logs.begin(), logs.end()) / rounds;
  double squares = 0;
  for (const double value : logs) squares += (value - mean) * (value - mean);
  const double margin = student_quantile(rounds - 1) * std::sqrt(squares / (rounds - 1) / rounds);
  return {std::exp(mean), std::exp(mean - margin), std::exp(mean + margin)};
}

std::string Mode::name() const {
  return !has_tutti ? "without Tutti" : flags.empty() ? "tutti" : "tutti " + join(flags, " ");
}

double Mode::mean_seconds() const {
  double sum = 0;
  for (const double each : seconds) sum += std::log(each);
  return std::exp(sum / static_cast<double>(seconds.size()));
}

const Mode* ProgramResults::best() const {
  const Mode* best = nullptr;
  for (const Mode& mode : modes) {
    if (!mode.has_tutti || mode.failure != 0) continue;
    const Speedup lead = best != nullptr ? speedup_of(mode.seconds, best->seconds) : Speedup{};
    if (best == nullptr || (mode.flags.size() > best->flags.size() ? lead.low : lead.mean) > 1) best = &mode;
  }
  return best;
}

std::string ProgramResults::verdict() const {
  const Speedup gain = speedup(*best());
  return gain.low > 1 ? "faster" : gain.high < 1 ? "slower" : "unclear";
}

}  // namespace tutti::tools
