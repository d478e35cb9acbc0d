#include "bench/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <deque>

#include "drivers.hpp"
#include "failure.hpp"
#include "installation.hpp"
#include "launch/job.hpp"
#include "progress.hpp"

namespace tutti::tools {
namespace {

constexpr std::size_t most_kept_lines = 20;

std::vector<Mode> modes_for(const Settings& settings) {
  std::vector<Mode> modes = {{.has_tutti = false}, {}};
  if (!settings.shared_heap && std::filesystem::exists(allocator_path())) modes.push_back({.flags = {"--shared-heap"}});
  return modes;
}

/// All modes start through the same launcher with the same defaults, so only Tutti differs.
Invocation launch_of(const ProgramResults& results, const Mode& mode) {
  Job job{{{results.command, results.ranks}}, results.launching, results.settings, !mode.has_tutti};
  if (!mode.flags.empty()) job.settings["shared_heap"] = "on";
  return launch_command(job);
}

/// Empty if the run has failed, whose last lines are then shown. Tutti's own are shown once.
std::optional<double> time_run(const Invocation& launch, Mode& mode, const Progress& progress) {
  std::deque<std::string> last_lines;
  const auto start = std::chrono::steady_clock::now();
  mode.failure = read_lines(launch, [&](const std::string& line) {
    if (mode.seconds.empty() && line.starts_with("tutti: ")) return progress.pass_on(line);
    last_lines.push_back(line);
    if (last_lines.size() > most_kept_lines) last_lines.pop_front();
  });
  if (mode.failure == 0) return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  for (const std::string& line : last_lines) progress.pass_on(line);
  if (!mode.has_tutti)
    throw Error(fmt::format("the program ended with status {} without Tutti; see its last lines above", mode.failure));
  progress.pass_on(fmt::format("tutti: the program ended with status {} under `{}`, so that is left out", mode.failure,
                               mode.name()));
  return std::nullopt;
}

}  // namespace

ProgramResults measure_program(const BenchOptions& options) {
  if (options.ranks == 0) throw_usage("the number of ranks is missing; write `tutti bench -n N -- PROGRAM`");
  const Choices choices = read_timed_choices(options.shared);
  ProgramResults results{options.command, options.ranks, options.launching, choices.given, modes_for(choices.settings)};
  std::vector<Mode>& modes = results.modes;
  std::vector<Invocation> launches(modes.size());
  std::ranges::transform(modes, launches.begin(), [&](const Mode& mode) { return launch_of(results, mode); });

  Progress progress;
  // The first run reads the program and its input from disk.
  progress.show(0, "a run that warms up", "a run that warms up");
  time_run(launches.front(), modes.front(), progress);
  const std::size_t runs = options.rounds * modes.size();
  for (std::size_t run = 0; run < runs; ++run) {
    // Each round starts one mode later.
    const std::size_t round = run / modes.size();
    const std::size_t index = (run + round) % modes.size();
    Mode& mode = modes[index];
    if (mode.failure != 0) continue;
    const std::string stage = fmt::format("round {} of {}", round + 1, options.rounds);
    progress.show(static_cast<double>(run + 1) / static_cast<double>(runs + 1), stage, stage + ": " + mode.name());
    if (const std::optional<double> seconds = time_run(launches[index], mode, progress))
      mode.seconds.push_back(*seconds);
  }
  if (results.best() == nullptr) throw Error("the program fails under Tutti, and not without; please report it");
  return results;
}

}  // namespace tutti::tools
