#include "simulator/study.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "model/tuning_file.hpp"
#include "progress.hpp"
#include "simulator/processes.hpp"

namespace tutti::tools {
namespace {

CallShape call_of(const Workload& workload) { return {*workload.collective, workload.bytes}; }

/// Those of a tune that the simulator can run, but for the default.
std::vector<Method> rivals(const Placement& placement, const Workload& workload) {
  if (!workload.collective) return {};
  std::vector<Method> methods = candidates(placement, {}, call_of(workload));
  std::erase_if(methods, [&](const Method& one) {
    return way_of(placement, call_of(workload), {one.algorithm}) != one.algorithm;
  });
  return methods;
}

class Runner {
 public:
  explicit Runner(const Study& study) : study_(study) {}

  void want(std::size_t network, const Workload& workload, const Method& method) {
    auto row = std::ranges::find_if(
        rows, [&](const StudyRow& one) { return one.workload == &workload && one.method == method; });
    if (row == rows.end())
      row = rows.insert(row, {&workload, method, std::vector<std::optional<Forecast>>(study_.networks.size())});
    tasks_.push_back({network, static_cast<std::size_t>(row - rows.begin())});
  }

  void run() {
    Progress progress("simulating");
    const std::vector<Outcome> outcomes = simulate_apart(
        tasks_.size(), study_.hardware,
        [&](std::size_t i) -> const Network& { return study_.networks[tasks_[i].network]; },
        [&](std::size_t i, SimulatedJob& job) {
          return rows[tasks_[i].row].workload->run(job, rows[tasks_[i].row].method);
        },
        [&](std::size_t i) {
          const StudyRow& row = rows[tasks_[i].row];
          progress.show(static_cast<double>(i) / static_cast<double>(tasks_.size()), row.workload->name,
                        row.label() + " on " + study_.networks[tasks_[i].network].graph.title);
        });
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      StudyRow& row = rows[tasks_[i].row];
      row.by_network[tasks_[i].network] = {outcomes[i].estimate,
                                           row.workload->collective ? outcomes[i].way.data() : ""};
    }
    tasks_.clear();
  }

  std::vector<StudyRow> rows;

 private:
  struct Task {
    std::size_t network;
    std::size_t row;
  };

  const Study& study_;
  std::vector<Task> tasks_;
};

std::string best_way(const std::vector<StudyRow>& rows, const Workload& workload) {
  const auto seconds = [&](const StudyRow& row) {
    return row.workload == &workload && row.by_network[0] ? row.by_network[0]->estimate.seconds : HUGE_VAL;
  };
  return std::ranges::min_element(rows, {}, seconds)->by_network[0]->way;
}

}  // namespace

std::string Study::conditions() const {
  const auto [nodes, ranks, link, costs, most_messages] = hardware;
  std::string text = fmt::format("{} nodes of {} rank{}", nodes, ranks, ranks > 1 ? "s" : "");
  if (!std::ranges::all_of(networks, &Network::is_platform))
    text += fmt::format(", links of {:.4g} Gbit/s and {}", link.bytes_per_second * 8e-9,
                        format_seconds(link.latency_seconds));
  return text + ", " + format_seconds(costs.overhead_seconds) + " of overhead";
}

std::string StudyRow::label() const {
  return workload->name + (workload->bytes > 0 ? " " + format_bytes(workload->bytes) : "") +
         (method.is_default() ? "" : " by " + print_method(method, true));
}

double Forecasts::speed(std::size_t network) const {
  double sum = 0;
  for (const StudyRow& row : rows) {
    if (row.method.is_default())
      sum += std::log(row.by_network[0]->estimate.seconds / row.by_network[network]->estimate.seconds);
  }
  return std::exp(sum / static_cast<double>(study.workloads.size()));
}

std::optional<double> Forecasts::correlation(const StudyRow* row) const {
  std::vector<std::pair<double, double>> points;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (paths[i] && (row == nullptr || row->by_network[i]))
      points.emplace_back(std::log(paths[i]->mean),
                          std::log(row != nullptr ? 1 / row->by_network[i]->estimate.seconds : speed(i)));
  }
  const auto mean = [&](auto value) {
    double sum = 0;
    for (const auto& [x, y] : points) sum += value(x, y);
    return sum / static_cast<double>(points.size());
  };
  const double x0 = mean([](double x, double) { return x; });
  const double y0 = mean([](double, double y) { return y; });
  const double xx = mean([&](double x, double) { return (x - x0) * (x - x0); });
  const double yy = mean([&](double, double y) { return (y - y0) * (y - y0); });
  if (points.size() < 3 || xx < 1e-12 || yy < 1e-12) return std::nullopt;
  return mean([&](double x, double y) { return (x - x0) * (y - y0); }) / std::sqrt(xx * yy);
}

Forecasts run_study(const Study& study, bool varies_knobs) {
  const auto is_wanted = [&](std::string_view name) { return std::ranges::count(study.algorithms, name) > 0; };
  Runner runner(study);
  for (const Workload& workload : study.workloads) {
    for (std::size_t network = 0; network < study.networks.size(); ++network) {
      runner.want(network, workload, {});
      if (study.algorithms.empty()) continue;
      for (const Method& method : rivals(study.networks[network].placement(study.hardware), workload)) {
        if (method.knobs == Knobs{} && (is_wanted("all") || is_wanted(method.algorithm)))
          runner.want(network, workload, method);
      }
    }
  }
  runner.run();
  if (varies_knobs) {
    for (const Workload& workload : study.workloads) {
      for (const Method& method : rivals(study.networks[0].placement(study.hardware), workload)) {
        // What further leaders gain depends on the node, of which little is known.
        if (method.knobs != Knobs{} && method.knobs.leaders == 0 && method.algorithm == best_way(runner.rows, workload))
          runner.want(0, workload, method);
      }
    }
    runner.run();
  }

  Forecasts forecasts{study, std::move(runner.rows)};
  std::ranges::stable_sort(forecasts.rows, {}, &StudyRow::workload);
  for (const Network& network : study.networks)
    forecasts.paths.push_back(network.is_platform ? std::nullopt
                                                  : std::optional(paths_among(network.graph, study.hardware.nodes)));
  return forecasts;
}

}  // namespace tutti::tools
