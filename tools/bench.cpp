// `tutti bench`: Tutti beside the host, collective by collective or on a whole program.
#include <cstdio>
#include <optional>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "bench/program.hpp"
#include "bench/results.hpp"
#include "commands.hpp"
#include "failure.hpp"

namespace tutti::tools {
namespace {

std::optional<OutputFile> reserve(const std::string& name) {
  return name.empty() ? std::nullopt : std::optional(OutputFile(name));
}

}  // namespace

void bench(const BenchOptions& options) {
  const std::optional<BenchPlan> plan = options.command.empty() ? std::optional(make_plan(options)) : std::nullopt;
  const std::string extension = to_lower(std::filesystem::path(options.plot_path).extension().string());
  if (!extension.empty() && extension != ".svg") {
    throw_usage("--plot writes SVG, not " + extension + "; give the file a name that ends in .svg");
  }
  const std::optional<OutputFile> json = reserve(options.json_path);
  const std::optional<OutputFile> plot = reserve(options.plot_path);
  if (json && plot && json->path() == plot->path()) throw_usage("--json and --plot name the same file; use two files");

  const auto show = [&](const auto& results) {
    std::fputs(to_table(results).c_str(), stdout);
    std::fflush(stdout);
    if (json) json->write(to_json(results));
    if (plot) plot->write(to_svg(results));
  };
  plan ? show(measure(*plan)) : show(measure_program(options));
}

}  // namespace tutti::tools
