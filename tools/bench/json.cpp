// The formats are described in docs/formats.md. Fields may be added; any other change needs a new `format_version`.
#include "json.hpp"

#include "bench/program.hpp"
#include "bench/results.hpp"

namespace tutti::tools {
namespace {

Json cell_json(const Timing& timing) {
  return {{"collective", timing.cell.name()},
          {"bytes", timing.cell.block_bytes},
          {"tutti_us", timing.tutti_us},
          {"host_us", timing.host_us},
          {"speedup", timing.speedup()}};
}

Json path_json(const PathCount& path) {
  Json entry = {{"collective", path.collective}, {"algorithm", path.algorithm}, {"calls", path.calls}};
  if (!path.reason.empty()) entry["reason"] = path.reason;
  return entry;
}

}  // namespace

std::string to_json(const BenchResults& results) {
  const BenchPlan& plan = results.plan;
  Json document = json_document("tutti-bench");
  document.update({{"mpi",
                    {{"family", plan.mpi.family.name},
                     {"name", results.mpi.name},
                     {"version", results.mpi.version},
                     {"launcher", plan.launching.launcher},
                     {"flags", plan.launching.flags}}},
                   {"ranks", plan.ranks},
                   {"seconds", plan.seconds},
                   {"skew_us", plan.skew_us},
                   {"gpu", plan.is_on_gpu},
                   {"settings", plan.choices.given},
                   {"geometric_mean", results.geometric_mean()},
                   {"worst", cell_json(results.worst())}});
  for (const Timing& timing : results.timings) document["cells"].push_back(cell_json(timing));
  for (const PathCount& path : results.paths) document["paths"].push_back(path_json(path));
  return dumped(document);
}

std::string to_json(const ProgramResults& results) {
  Json document = json_document("tutti-bench-program");
  document.update({{"command", results.command},
                   {"ranks", results.ranks},
                   {"launcher", results.launching.launcher},
                   {"mpi_flags", results.launching.flags},
                   {"settings", results.settings},
                   {"verdict", results.verdict()},
                   {"flags", results.best()->flags}});
  for (const Mode& mode : results.modes) {
    Json entry = {
        {"tutti", mode.has_tutti}, {"flags", mode.flags}, {"status", mode.failure}, {"seconds", mode.seconds}};
    if (mode.has_tutti && mode.failure == 0) {
      const auto [mean, low, high] = results.speedup(mode);
      entry.update({{"speedup", mean}, {"speedup_low", low}, {"speedup_high", high}});
    }
    document["modes"].push_back(entry);
  }
  return dumped(document);
}

}  // namespace tutti::tools
