// `tutti bench`: Tutti beside the host, collective by collective or on a whole program.
#include <cstdio>
#include <optional>

#include "bench/program.hpp"
#include "bench/results.hpp"
#include "commands.hpp"
#include "outputs.hpp"

namespace tutti::tools {

void bench(const BenchOptions& options) {
  const std::optional<BenchPlan> plan = options.command.empty() ? std::optional(make_plan(options)) : std::nullopt;
  Outputs outputs;
  const OutputFile* plot = outputs.reserve_svg("--plot", options.plot_path);
  const OutputFile* json = outputs.reserve("--json", options.json_path);

  const auto show = [&](const auto& results) {
    std::fputs(to_table(results).c_str(), stdout);
    std::fflush(stdout);
    if (json) json->write(to_json(results));
    if (plot) plot->write(to_svg(results));
  };
  plan ? show(measure(*plan)) : show(measure_program(options));
}

}  // namespace tutti::tools
