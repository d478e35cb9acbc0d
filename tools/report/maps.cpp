#include "report/maps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "markup.hpp"
#include "profile/wording.hpp"
#include "report/charts.hpp"

namespace tutti::tools {
namespace {

constexpr std::size_t most_matrix_rows = 64;
constexpr std::size_t most_timeline_rows = 32;
constexpr std::size_t most_row_labels = 16;

std::string map_cell(double intensity, const std::string& title) {
  if (intensity <= 0) return "<i></i>";
  return fmt::format("<i style='background:rgb(11 111 184/{:.2f})' title='{}'></i>", intensity, escape(title));
}

std::string map_row(const std::string& label, const std::string& cells) {
  return fmt::format("<span class='label'>{}</span><span class='cells'>{}</span>\n", escape(label), cells);
}

std::string map_axis(const std::string& left, const std::string& right) {
  return fmt::format("<span></span><span class='axis'><span>{}</span><span>{}</span></span>\n", escape(left),
                     escape(right));
}

std::string remark(const std::string& text) { return "<p class='faint'>" + escape(text) + "</p>\n"; }

/// Empty once the rank has ended.
std::optional<int> percentage_at(const profile::Rank& rank, double seconds) {
  const double index = seconds / rank.interval_seconds;
  if (!(index < static_cast<double>(rank.mpi_percentages.size()))) return std::nullopt;
  return std::min(rank.mpi_percentages[static_cast<std::size_t>(index)], 100);
}

}  // namespace

std::string matrix_map(const profile::Profile& profile) {
  const std::size_t ranks = profile.ranks.size();
  const std::size_t stretch = divide_up(ranks, most_matrix_rows);
  const std::size_t rows = divide_up(ranks, stretch);
  std::vector<double> sums(rows * rows);
  std::pair<std::size_t, profile::Flow> largest;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    for (const profile::Flow& flow : profile.ranks[rank].sent) {
      if (std::cmp_greater_equal(flow.rank, ranks)) continue;
      sums[rank / stretch * rows + flow.rank / stretch] += static_cast<double>(flow.bytes);
      if (flow.bytes > largest.second.bytes) largest = {rank, flow};
    }
  }
  const double most = std::ranges::max(sums);
  if (most == 0)
    return remark("The profile has no data that one rank has sent to another, outside regular collectives.");

  std::string html =
      fmt::format("<div class='map matrix' style='max-width:{}px'>\n", 180 + std::min<std::size_t>(40 * rows, 640));
  const auto name = [&](std::size_t row) {
    return name_stretch(row * stretch, std::min(stretch, ranks - row * stretch));
  };
  for (std::size_t row = 0; row < rows; ++row) {
    std::string cells;
    for (std::size_t column = 0; column < rows; ++column) {
      const double bytes = sums[row * rows + column];
      cells += map_cell(bytes > 0 ? 0.12 + 0.88 * std::sqrt(bytes / most) : 0,
                        fmt::format("{} → {}: {}", name(row), name(column), profile::rough_bytes(bytes)));
    }
    html += map_row(row % divide_up(rows, most_row_labels) == 0 ? "from " + name(row) : "", cells);
  }
  return html + map_axis("to 0", std::to_string(ranks - 1)) + "</div>\n" +
         remark(fmt::format(
             "The darkest cell is {}. The most between two ranks is {} in {} messages, from rank {} to rank {}.",
             profile::rough_bytes(most), profile::rough_bytes(static_cast<double>(largest.second.bytes)),
             largest.second.messages, largest.first, largest.second.rank));
}

std::string timeline_map(const profile::Profile& profile) {
  const profile::Rank& longest = *std::ranges::max_element(profile.ranks, {}, &profile::Rank::run_seconds);
  if (longest.mpi_percentages.empty()) return remark("This profile has no timeline.");
  const auto row_of = [&](std::size_t first, std::size_t count, const std::string& label) {
    std::string cells;
    for (std::size_t column = 0; column < std::min<std::size_t>(longest.mpi_percentages.size(), 256); ++column) {
      const double seconds = (static_cast<double>(column) + 0.5) * longest.interval_seconds;
      double sum = 0;
      for (const profile::Rank& rank : std::span(profile.ranks).subspan(first, count))
        sum += percentage_at(rank, seconds).value_or(0);
      const double share = sum / 100 / static_cast<double>(count);
      cells += map_cell(share, fmt::format("{} at {}", profile::percent(share), format_seconds(seconds)));
    }
    return map_row(label, cells);
  };
  const std::size_t ranks = profile.ranks.size();
  const std::size_t stretch = divide_up(ranks, most_timeline_rows);
  std::string html = "<div class='map timeline'>\n";
  for (std::size_t first = 0; first < ranks; first += stretch)
    html += row_of(first, std::min(stretch, ranks - first), name_stretch(first, std::min(stretch, ranks - first)));
  for (const auto& [rank, label] : stretch > 1 ? extreme_ranks(profile) : std::vector<ExtremeRank>())
    html += row_of(rank, 1, label);
  return html + map_axis("start", format_seconds(longest.run_seconds)) + "</div>\n" +
         remark("White is no time in MPI, and full blue is all.");
}

}  // namespace tutti::tools
