// Starts the driver under Tutti and reads what the job prints.
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "base/error.hpp"
#include "bench/results.hpp"
#include "drivers.hpp"
#include "progress.hpp"

namespace tutti::tools {
namespace {

Job driver_job(const BenchPlan& plan) {
  const std::vector options = {plan.seconds, plan.skew_us, plan.is_on_gpu ? 1.0 : 0.0};
  Job job{.parts = {{driver_command("bench", plan.mpi, options, plan.cells), plan.ranks}},
          .launching = plan.launching,
          .settings = plan.choices.given,
          .mpi = plan.mpi};
  job.settings["summary"] = "on";  // the evidence that Tutti served the calls
  return job;
}

/// Reads "tutti: COLLECTIVE ALGORITHM CALLS [(REASON)]".
std::optional<PathCount> parse_path(const std::string& line) {
  auto fields = fields_after("tutti:", line);
  PathCount path{};
  if (!fields || !(*fields >> path.collective >> path.algorithm >> path.calls)) return std::nullopt;
  std::getline(*fields >> std::ws, path.reason);
  if (path.reason.starts_with('(') && path.reason.ends_with(')')) {
    path.reason = path.reason.substr(1, path.reason.size() - 2);
  }
  return path;
}

/// Collects the job's output into `results`.
class Reader {
 public:
  explicit Reader(BenchResults& results) : results_(results) { show_progress(); }

  void read(const std::string& line) {
    if (read_answer(line)) return;
    // The races are the summary's last table.
    is_in_races_ |= line.starts_with("tutti: race  ");
    const std::optional<PathCount> path = parse_path(line);
    if (path && (path->collective == "message" || find_collective(path->collective))) results_.paths.push_back(*path);
    const bool is_of_summary = path || line.starts_with("tutti: collective  ") ||
                               line.starts_with("tutti: point-to-point  ") ||
                               (is_in_races_ && line.starts_with("tutti: "));
    if (!is_of_summary || results_.plan.choices.settings.summary) progress_.pass_on(line);
  }

  /// Throws Error unless every cell was measured and right.
  void finish(int status) const {
    if (!wrong_.empty()) throw Error(wrong_);
    if (status == 0 && next_cell() == nullptr) return;
    throw Error(
        fmt::format("the job ended with status {} {}; see its messages above", status,
                    next_cell() != nullptr ? "before finishing " + describe(*next_cell()) : "after its last cell"));
  }

 private:
  const Cell* next_cell() const {
    const std::size_t done = results_.timings.size();
    return done < results_.plan.cells.size() ? &results_.plan.cells[done] : nullptr;
  }

  void show_progress() {
    const Cell* cell = next_cell();
    if (cell == nullptr) return progress_.end();
    const std::size_t done = results_.timings.size();
    const std::size_t cells = results_.plan.cells.size();
    progress_.show(static_cast<double>(done) / static_cast<double>(cells), cell->name(),
                   fmt::format("{}/{} {}", done + 1, cells, describe(*cell)));
  }

  bool read_answer(const std::string& line) {
    if (next_cell() == nullptr) return false;
    Timing timing{.cell = *next_cell()};
    if (auto fields = fields_after(timed_tag, line); fields && *fields >> timing.tutti_us >> timing.host_us) {
      results_.timings.push_back(timing);
      show_progress();
      return true;
    }
    std::string side;
    int rank = 0;
    if (auto fields = fields_after(wrong_tag, line); fields && *fields >> side >> rank) {
      const bool ours = side == "tutti";
      const std::string_view name = timing.cell.name();
      wrong_ = fmt::format("WRONG RESULT from {} in {} on rank {}; {}", ours ? "Tutti" : results_.mpi.name,
                           describe(timing.cell), rank,
                           ours ? fmt::format("please report it, and use --set {} until it is fixed",
                                              timing.cell.pattern.empty() ? std::string(name) + "=host" : "p2p=off")
                                : fmt::format("leave {} out of --ops, or try another MPI", name));
      return true;
    }
    return false;
  }

  BenchResults& results_;
  bool is_in_races_ = false;
  Progress progress_;
  std::string wrong_;
};

/// Without this, a job that Tutti never entered would pass as a speed-up of 1.
void require_tutti_ran(const BenchResults& results) {
  if (results.paths.empty()) {
    throw Error(
        "Tutti was not active in the job, so the MPI was timed against itself; see the messages above and "
        "`tutti info`");
  }
  const Settings& settings = results.plan.choices.settings;
  const auto is_as_asked = [&](const PathCount& path) {
    const std::optional<Collective> collective = find_collective(path.collective);
    // Messages between nodes are always the MPI's.
    return path.algorithm != "host" || !collective || !settings.network ||
           settings.algorithm_for(*collective) == "host";
  };
  if (std::none_of(results.paths.begin(), results.paths.end(), is_as_asked)) {
    throw Error("Tutti passed every call to the MPI (" + results.paths.front().reason +
                "), so there is nothing to compare; remove that cause");
  }
}

}  // namespace

BenchResults measure(const BenchPlan& plan) {
  const Invocation launch = launch_command(driver_job(plan));
  BenchResults results{.plan = plan, .mpi = release_of(plan.mpi)};
  Reader reader(results);
  reader.finish(read_job_lines(launch, [&](const std::string& line) { reader.read(line); }));
  require_tutti_ran(results);
  return results;
}

}  // namespace tutti::tools
