// A row for each workload and method, with a mark for each network at its time on a logarithmic axis.
#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "markup.hpp"
#include "simulator/study.hpp"

namespace tutti::tools {
namespace {

/// Networks differ in shape too, for those who cannot tell the colours apart.
std::string network_mark(Point at, std::size_t network) {
  constexpr std::string_view colours[] = {tutti_colour, host_colour, "#1b9e77", loss_colour, "#7b52ab", ink, "#d667a8"};
  const std::vector<Point> outlines[] = {{{-4, -4}, {4, -4}, {4, 4}, {-4, 4}},
                                         {{0, -6}, {6, 0}, {0, 6}, {-6, 0}},
                                         {{0, -6}, {5, 4}, {-5, 4}},
                                         {{0, 6}, {5, -4}, {-5, -4}}};
  return fmt::format("<polygon transform='translate({:.1f},{:.1f})' points='{}' fill='{}' opacity='0.85'/>\n", at.x,
                     at.y, coordinates(outlines[network % std::size(outlines)]), colours[network % std::size(colours)]);
}

}  // namespace

std::string to_svg(const Forecasts& forecasts) {
  constexpr double edge = 28;
  constexpr double left = 290;
  constexpr double right = 900;
  constexpr double row_height = 20;
  const Study& study = forecasts.study;
  std::string svg =
      text({edge, 40}, "Simulated time; further left is faster", {.size = 21, .colour = ink, .bold = true}) +
      text({edge, 63}, study.conditions(), {.size = 13});
  double y = 70;
  for (std::size_t i = 0; i < study.networks.size(); ++i) {
    const std::string path = forecasts.paths[i] ? fmt::format(", mean path {:.3f}", forecasts.paths[i]->mean) : "";
    y += i % 2 == 0 ? row_height : 0;
    const double x = edge + 6 + static_cast<double>(i % 2) * right / 2;
    svg += network_mark({x, y}, i) +
           text({x + 14, y + 4}, fmt::format("{}{}: {:.2f}×", study.networks[i].graph.title, path, forecasts.speed(i)),
                {.size = 12, .colour = ink});
  }

  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const StudyRow& row : forecasts.rows) {
    for (const std::optional<Forecast>& one : row.by_network) {
      if (!one) continue;
      low = std::min(low, std::floor(std::log10(one->estimate.seconds)));
      high = std::max(high, std::floor(std::log10(one->estimate.seconds)) + 1);
    }
  }
  const auto x_of = [&](double decades) { return std::lerp(left, right, (decades - low) / (high - low)); };
  y += 2 * row_height;
  const double bottom = y + row_height * static_cast<double>(forecasts.rows.size() + 1);
  for (auto decade = static_cast<int>(low); decade <= high; ++decade) {
    svg += line({{x_of(decade), y + 6}, {x_of(decade), bottom}}, "#d5dae1", 1) +
           text({x_of(decade), y}, format_seconds(std::pow(10.0, decade)), {.anchor = "middle"});
  }
  for (const StudyRow& row : forecasts.rows) {
    y += row_height;
    svg +=
        line({{left, y}, {right, y}}, "#eef0f3", 1) +
        text({left - 12, y + 4}, row.label(), {.colour = row.method.is_default() ? ink : faint_ink, .anchor = "end"});
    for (std::size_t i = 0; i < row.by_network.size(); ++i) {
      if (row.by_network[i]) svg += network_mark({x_of(std::log10(row.by_network[i]->estimate.seconds)), y}, i);
    }
  }
  return picture({right + 2 * edge, bottom + edge}, "Simulated: " + study.conditions(), svg);
}

}  // namespace tutti::tools
