// A panel per collective: time against size on logarithmic axes, with the speed-up written over each size. All panels
// share their axes, so that they can be compared at a glance.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/text.hpp"
#include "bench/results.hpp"
#include "markup.hpp"

namespace tutti::tools {
namespace {

using Series = std::span<const Timing>;

constexpr double margin = 28;
constexpr double header_height = 112;
constexpr double panel_width = 340;
constexpr double panel_height = 260;
// The frame of the curves, within a panel.
constexpr double frame_left = 52;
constexpr double frame_right_gap = 20;
constexpr double frame_top = 52;
constexpr double frame_bottom = panel_height - 42;
constexpr double frame_padding = 22;
constexpr double label_width = 46;

/// The host's marks are hollow, so that the two curves differ without colour too.
std::string mark(Point at, std::string_view colour) {
  return fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3' fill='{}' stroke='{}' stroke-width='1.5'/>\n", at.x, at.y,
                     colour == host_colour ? "white" : colour, colour);
}

std::string curve(const std::vector<Point>& points, std::string_view colour) {
  std::string svg = line(points, colour, 2);
  for (const Point& point : points) svg += mark(point, colour);
  return svg;
}

std::string decade_label(int decade) {
  if (decade >= 6) return fmt::format("{:g} s", std::pow(10.0, decade - 6));
  if (decade >= 3) return fmt::format("{:g} ms", std::pow(10.0, decade - 3));
  return decade >= 0 ? fmt::format("{:g} µs", std::pow(10.0, decade))
                     : fmt::format("{:g} ns", std::pow(10.0, decade + 3));
}

class Axes {
 public:
  Axes(Series timings, double width) : frame_right_(width - frame_right_gap) {
    for (const Timing& timing : timings) {
      const auto [fast, slow] = std::minmax(timing.tutti_us, timing.host_us);
      low_decade_ = std::min(low_decade_, static_cast<int>(std::floor(std::log10(fast))));
      high_decade_ = std::max(high_decade_, static_cast<int>(std::floor(std::log10(slow))) + 1);
      if (timing.cell.block_bytes == 0) continue;
      least_bytes_ = std::min(least_bytes_, static_cast<double>(timing.cell.block_bytes));
      most_bytes_ = std::max(most_bytes_, static_cast<double>(timing.cell.block_bytes));
    }
  }

  double x(const Cell& cell) const {
    const bool centred = cell.block_bytes == 0 || least_bytes_ == most_bytes_;
    const double bytes = static_cast<double>(cell.block_bytes);
    const double share = centred ? 0.5 : std::log(bytes / least_bytes_) / std::log(most_bytes_ / least_bytes_);
    return std::lerp(frame_left + frame_padding, frame_right_ - frame_padding, share);
  }

  double y(double microseconds) const {
    return std::lerp(frame_bottom, frame_top, (std::log10(microseconds) - low_decade_) / (high_decade_ - low_decade_));
  }

  std::string grid() const {
    std::string svg;
    for (int decade = low_decade_; decade <= high_decade_; ++decade) {
      const double level = y(std::pow(10.0, decade));
      svg += line({{frame_left, level}, {frame_right_, level}}, decade == low_decade_ ? "#aab2bd" : "#e6e9ee", 1);
      svg += text({frame_left - 6, level + 3.5}, decade_label(decade), {.size = 10, .anchor = "end"});
    }
    return svg;
  }

 private:
  double frame_right_;
  int low_decade_ = 99;
  int high_decade_ = -99;
  double least_bytes_ = HUGE_VAL;
  double most_bytes_ = 0;
};

/// Each size and its speed-up, leaving out those that would overlap.
std::string labels(Series series, const Axes& axes) {
  std::string svg;
  double last_x = -label_width;
  for (const Timing& timing : series) {
    const double x = axes.x(timing.cell);
    if (x - last_x < label_width) continue;
    last_x = x;
    svg += text({x, frame_top - 9}, fmt::format("{:.2f}×", timing.speedup()),
                {.colour = timing.speedup() < 1 ? loss_colour : tutti_colour, .anchor = "middle", .bold = true});
    if (timing.cell.block_bytes == 0) continue;
    svg += text({x, frame_bottom + 16}, format_bytes(timing.cell.block_bytes), {.size = 10, .anchor = "middle"});
  }
  return svg;
}

std::string panel(Series series, const Axes& axes) {
  std::vector<Point> tutti;
  std::vector<Point> host;
  for (const Timing& timing : series) {
    tutti.push_back({axes.x(timing.cell), axes.y(timing.tutti_us)});
    host.push_back({axes.x(timing.cell), axes.y(timing.host_us)});
  }
  std::vector<Point> gap = tutti;
  gap.insert(gap.end(), host.rbegin(), host.rend());
  return text({frame_left, 20}, series[0].cell.name(), {.size = 14, .colour = ink, .bold = true}) + axes.grid() +
         fmt::format("<polygon points='{}' fill='{}' opacity='0.1'/>\n", coordinates(gap), faint_ink) +
         curve(host, host_colour) + curve(tutti, tutti_colour) + labels(series, axes);
}

std::string legend_entry(Point at, std::string_view name, std::string_view colour) {
  return line({at, {at.x + 24, at.y}}, colour, 2) + mark({at.x + 12, at.y}, colour) +
         text({at.x + 30, at.y + 4}, name, {.size = 12, .colour = ink});
}

std::string header(const BenchResults& results) {
  const Timing& worst = results.worst();
  return text({margin, 40}, fmt::format("Tutti's speed-up: {:.2f}× (geometric mean)", results.geometric_mean()),
              {.size = 21, .colour = ink, .bold = true}) +
         text({margin, 63},
              fmt::format("{}. Worst cell: {:.2f}× ({}).", results.conditions(), worst.speedup(), describe(worst.cell)),
              {.size = 13}) +
         legend_entry({margin, 86}, "Tutti", tutti_colour) +
         legend_entry({margin + 80, 86}, results.mpi.name, host_colour) +
         text({margin + 196, 90}, "Median time per call by block size; lower is better. Speed-ups are on top.",
              {.size = 12});
}

std::vector<Series> split_by_collective(Series timings) {
  std::vector<Series> all;
  while (!timings.empty()) {
    std::size_t length = 1;
    while (length < timings.size() && timings[length].cell.name() == timings[0].cell.name()) ++length;
    all.push_back(timings.first(length));
    timings = timings.subspan(length);
  }
  return all;
}

}  // namespace

std::string to_svg(const BenchResults& results) {
  const std::vector<Series> panels = split_by_collective(results.timings);
  const std::size_t columns = panels.size() <= 4 ? 2 : panels.size() <= 9 ? 3 : 4;
  const auto corner = [&](std::size_t column, std::size_t row) {
    return Point{margin + panel_width * static_cast<double>(column),
                 header_height + panel_height * static_cast<double>(row)};
  };
  const Point end = corner(columns, (panels.size() + columns - 1) / columns);
  std::string svg = header(results);
  // The header needs the width of two panels, so a single one is stretched.
  const Axes axes(results.timings, panels.size() == 1 ? 2 * panel_width : panel_width);
  for (std::size_t i = 0; i < panels.size(); ++i) {
    const Point at = corner(i % columns, i / columns);
    svg += fmt::format("<g transform='translate({},{})'>\n{}</g>\n", at.x, at.y, panel(panels[i], axes));
  }
  return picture({end.x + margin, end.y}, "Tutti against " + results.conditions(), svg);
}

}  // namespace tutti::tools
