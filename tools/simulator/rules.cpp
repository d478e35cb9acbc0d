// Turns the winners of a study into a tuning.
#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "simulator/study.hpp"

namespace tutti::tools {
namespace {

/// About the simulator's error.
constexpr double least_simulated_gain = 1.1;

TunedRule rule_from(const Forecasts& forecasts, const Workload& workload) {
  TunedRule rule{.collective = *workload.collective};
  double usual = 0;
  double least = 0;
  for (const StudyRow& row : forecasts.rows) {
    if (row.workload != &workload) continue;
    const double seconds = row.by_network[0]->estimate.seconds;
    if (row.method.is_default()) least = (usual = seconds) / least_simulated_gain;
    if (seconds >= least) continue;
    least = seconds;
    rule.method = row.method;
    rule.remark = fmt::format("simulated: {:.2f}x as fast as auto{}", usual / seconds,
                              workload.bytes > 0 ? " at " + format_bytes(workload.bytes) : "");
  }
  return rule;
}

}  // namespace

Tuning to_tuning(const Forecasts& forecasts) {
  const Study& study = forecasts.study;
  const Placement placement = study.networks[0].placement(study.hardware);
  TunedTeam team{.shape = placement.shape(), .network_shape = placement.network_shape};
  std::size_t last_bytes = 0;
  for (const Workload& workload : study.workloads) {
    if (!workload.collective || (workload.bytes > 0 && !has_equal_blocks(*workload.collective))) continue;
    TunedRule rule = rule_from(forecasts, workload);
    // A size speaks for those up to halfway to the next, and for no more than four times its own.
    rule.from_bytes = workload.bytes > 64 ? workload.bytes / 4 : 0;
    if (workload.bytes > 0) rule.below_bytes = std::max<std::size_t>(4 * workload.bytes, 64);
    if (!team.rules.empty() && team.rules.back().collective == rule.collective &&
        team.rules.back().below_bytes > rule.from_bytes) {
      const double between = std::sqrt(static_cast<double>(last_bytes) * static_cast<double>(workload.bytes));
      team.rules.back().below_bytes = rule.from_bytes = std::max(static_cast<std::size_t>(between), last_bytes + 1);
    }
    team.rules.push_back(std::move(rule));
    last_bytes = workload.bytes;
  }
  sort_rules(team.rules);
  return {.teams = {team}};
}

}  // namespace tutti::tools
