#include <fmt/core.h>

#include "base/text.hpp"
#include "model/tuning_file.hpp"
#include "simulator/study.hpp"

namespace tutti::tools {
namespace {

using TableLine = std::vector<std::string>;

std::string aligned(const std::vector<TableLine>& lines) {
  std::vector<std::size_t> widths;
  for (const TableLine& cells : lines) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const TableLine& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) text += fmt::format("{:<{}}", cells[i], widths[i] + 3);
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string signed_or_blank(std::optional<double> value) { return value ? fmt::format("{:+.2f}", *value) : ""; }

}  // namespace

std::string to_table(const Forecasts& forecasts) {
  const Study& study = forecasts.study;
  std::vector<TableLine> lines = {{"workload"}};
  TableLine paths = {"mean path length"};
  TableLine speeds = {"speed (geometric mean)"};
  for (std::size_t i = 0; i < study.networks.size(); ++i) {
    lines[0].push_back(study.networks[i].graph.title);
    paths.push_back(forecasts.paths[i] ? fmt::format("{:.3f}", forecasts.paths[i]->mean) : "-");
    speeds.push_back(fmt::format("{:.2f}x", forecasts.speed(i)));
  }
  speeds.push_back(signed_or_blank(forecasts.correlation(nullptr)));
  const bool has_correlation = !speeds.back().empty();
  if (has_correlation) lines[0].emplace_back("correlation");

  bool has_extrapolated = false;
  for (const StudyRow& row : forecasts.rows) {
    const bool is_default = row.method.is_default();
    TableLine& cells = lines.emplace_back(TableLine{is_default ? row.label() : "  " + print_method(row.method, true)});
    for (const std::optional<Forecast>& one : row.by_network) {
      has_extrapolated |= one && one->estimate.is_extrapolated;
      cells.push_back(!one ? "      -"
                           : fmt::format("{:>7}{} {}", format_seconds(one->estimate.seconds),
                                         one->estimate.is_extrapolated ? '*' : ' ', is_default ? one->way : ""));
    }
    if (has_correlation) cells.push_back(signed_or_blank(forecasts.correlation(&row)));
  }
  lines.insert(lines.end(), {{}, paths});
  if (study.networks.size() > 1) lines.push_back(speeds);
  return "Simulated, not measured: " + study.conditions() + "\n\n" + aligned(lines) +
         (has_correlation ? "\nThe correlation is between the logarithms of speed and mean path length.\n" : "") +
         (has_extrapolated ? "\n* extrapolated from a part of its steps\n" : "");
}

}  // namespace tutti::tools
