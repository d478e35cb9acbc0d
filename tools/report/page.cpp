#include "report/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "launch/words.hpp"
#include "markup.hpp"
#include "profile/wording.hpp"
#include "report/advice.hpp"
#include "report/charts.hpp"
#include "report/maps.hpp"

namespace tutti::tools {
namespace {

using profile::Entry;
using profile::percent;
using profile::Profile;
using profile::Totals;
using Cells = std::vector<std::string>;

constexpr std::size_t most_table_rows = 60;

constexpr std::string_view style = R"(
body { font: 15px/1.45 Helvetica, Arial, sans-serif; color: #1c2430; background: white; max-width: 1080px;
       margin: 28px auto; padding: 0 20px; overflow-wrap: anywhere }
h1 { font-size: 26px; margin: 0 0 4px } h2 { font-size: 19px; margin: 32px 0 6px } h3 { font-size: 15px; margin: 12px 0 2px }
p { margin: 4px 0 } .faint, .legend, .value, th { color: #66707d; font-size: 13px }
code { font: 13px Menlo, Consolas, monospace; background: #f1f3f6; padding: 2px 5px; border-radius: 3px }
.tiles { display: flex; flex-wrap: wrap; gap: 12px; margin-top: 16px }
.tiles div { flex: 1 1 150px; background: #f1f3f6; padding: 10px 14px; border-radius: 6px; font-size: 13px }
.tiles b { display: block; font-size: 23px }
.advice { border-left: 4px solid #0b6fb8; padding: 2px 0 2px 14px; margin: 12px 0 }
.advice h3 { margin-top: 0 }
.chart { display: grid; grid-template-columns: minmax(0, 170px) minmax(80px, 1fr) 125px; gap: 3px 10px; align-items: center }
.label { text-align: right; font-size: 13px } .bar { display: flex; height: 16px }
.legend i { display: inline-block; width: 11px; height: 11px; margin: 0 5px 0 12px }
.outside { background: #c9d0d9 } .working { background: #0b6fb8 } .waiting { background: #d9822b }
.map { display: grid; grid-template-columns: minmax(0, 170px) minmax(120px, 1fr); gap: 0 10px }
.cells { display: flex; gap: 1px; padding-top: 1px } .cells i { flex: 1; box-shadow: inset 0 0 0 0.5px #e6e9ee }
.matrix .cells i { aspect-ratio: 1 } .matrix .label { height: 0; line-height: 12px; white-space: nowrap }
.axis { display: flex; justify-content: space-between; color: #66707d; font-size: 13px }
.table { overflow-x: auto } table { border-collapse: collapse; width: 100%; font-size: 13px }
th, td { text-align: left; padding: 4px 10px 4px 0; border-bottom: 1px solid #e6e9ee; vertical-align: top; overflow-wrap: normal }
.number { text-align: right; white-space: nowrap }
)";

/// Everything in `content` is text.
std::string element(std::string_view tag, std::string_view content, std::string_view kind = "") {
  return fmt::format("<{0}{1}>{2}</{0}>\n", tag, kind.empty() ? "" : fmt::format(" class='{}'", kind), escape(content));
}

/// The first `numbers` columns are set flush right.
std::string table(const Cells& heads, std::size_t numbers, const std::vector<Cells>& rows) {
  const auto row_of = [&](std::string_view tag, const Cells& cells) {
    std::string html = "<tr>";
    for (std::size_t i = 0; i < cells.size(); ++i) html += element(tag, cells[i], i < numbers ? "number" : "");
    return html + "</tr>\n";
  };
  std::string html = "<div class='table'><table>\n" + row_of("th", heads);
  for (const Cells& cells : std::span(rows).first(std::min(rows.size(), most_table_rows))) html += row_of("td", cells);
  html += "</table></div>\n";
  if (rows.size() <= most_table_rows) return html;
  return html + element("p", fmt::format("{} more are in the profile.", rows.size() - most_table_rows), "faint");
}

std::string conditions_of(const NamedProfile& named, std::string_view tag) {
  const Profile& profile = named.profile;
  std::string text = fmt::format("{}{}: {} rank{} on {} node{}, {}{}", tag, named.path, profile.ranks.size(),
                                 profile.ranks.size() > 1 ? "s" : "", profile.nodes, profile.nodes > 1 ? "s" : "",
                                 profile.mpi, profile.tuned ? ", tuned" : "");
  if (const profile::Rank& first = profile.ranks.front(); first.threads > 0)
    text +=
        fmt::format(", rank 0 with {} thread{} on CPUs {}", first.threads, first.threads > 1 ? "s" : "", first.cpus);
  if (profile.partial) text += ", up to its last checkpoint, since the job has not ended";
  for (const auto& [name, value] : profile.settings) text += fmt::format(", {}={}", name, value);
  return "<p class='faint'>" + escape(text) + ' ' + element("code", shell_line(profile.command)) + "</p>\n";
}

std::string tiles(std::span<const Profile* const> profiles) {
  std::string html = "<div class='tiles'>\n";
  const auto tile = [&](std::string_view caption, auto value_of) {
    Cells values;
    for (const Profile* profile : profiles) values.push_back(value_of(Totals(*profile)));
    html += "<div>" + element("b", join(values, " → ")) + escape(caption) + "</div>\n";
  };
  tile("from MPI_Init to MPI_Finalize", [](const Totals& totals) { return format_seconds(totals.elapsed_seconds); });
  tile("of the run is in MPI", [](const Totals& totals) { return percent(totals.share(totals.mpi_seconds)); });
  tile("of the run is waiting for late ranks",
       [](const Totals& totals) { return percent(totals.share(totals.waiting_seconds)); });
  tile("is the most that faster communication could gain",
       [](const Totals& totals) { return profile::factor(totals.most_gain, "×"); });
  html += "</div>\n<div class='tiles'>\n";
  tile("load balance: the mean time outside MPI over the longest",
       [](const Totals& totals) { return percent(totals.load_balance); });
  tile("communication efficiency: that longest time over the run's",
       [](const Totals& totals) { return percent(totals.communication_efficiency); });
  tile("parallel efficiency: the product of the two",
       [](const Totals& totals) { return percent(totals.load_balance * totals.communication_efficiency); });
  return html + "</div>\n";
}

std::string advice_section(const NamedProfile& named, bool is_second) {
  std::string html = element("h2", is_second ? "What to try next, after B" : "What to try");
  for (const auto& [share, saving, headline, evidence, command] : advise(named.profile, named.path)) {
    html += "<div class='advice'>" + element("h3", headline) + element("p", evidence) +
            element("p",
                    "This concerns " + percent(share) + " of the run" +
                        (saving > 0 ? ", and may save about " + percent(saving) + " of it." : "."),
                    "faint") +
            (command.empty() ? "" : "<p>" + element("code", command) + "</p>") + "</div>\n";
  }
  return html;
}

std::string site_of(const Entry& entry) {
  return profile::short_place(entry.site) + (entry.site.caller.empty() ? "" : " in " + entry.site.caller);
}

std::string calls_table(const Profile& profile) {
  const Totals totals(profile);
  std::vector<Cells> rows;
  for (const Entry& entry : profile.entries) {
    Cells late;
    for (const auto& [rank, seconds] : entry.late_ranks) {
      if (seconds > 0.1 * entry.waiting_seconds && entry.waiting_seconds > 0.01 * entry.seconds)
        late.push_back(fmt::format("{} ({})", rank, percent(std::min(seconds / entry.waiting_seconds, 1.0))));
    }
    rows.push_back({percent(totals.share(entry.seconds)), std::to_string(entry.calls),
                    format_seconds(entry.seconds / static_cast<double>(std::max<std::uint64_t>(entry.calls, 1))),
                    profile::waiting_share(entry), profile::size_range(entry),
                    entry.communicator_ranks > 0 ? std::to_string(entry.communicator_ranks) : "", entry.function,
                    site_of(entry), profile::path_of(entry), join(late, ", ")});
  }
  return table(
      {"Of run", "Calls", "Per call", "Waiting", "Size", "Ranks", "Function", "Site", "Algorithm", "Late ranks"}, 6,
      rows);
}

std::string host_table(const Profile& profile) {
  const Totals totals(profile);
  std::map<std::pair<std::string, std::string>, std::pair<double, std::uint64_t>> sums;
  for (const Entry& entry : profile.entries) {
    if (entry.algorithm != "host") continue;
    auto& [seconds, calls] = sums[{entry.reason, entry.function}];
    seconds += entry.seconds;
    calls += entry.calls;
  }
  if (sums.empty()) return element("p", "No collective or message did.");
  std::multimap<double, Cells, std::greater<>> ranking;
  for (const auto& [what, sum] : sums)
    ranking.emplace(sum.first,
                    Cells{percent(totals.share(sum.first)), std::to_string(sum.second), what.second, what.first});
  std::vector<Cells> rows;
  for (auto& [seconds, cells] : ranking) rows.push_back(std::move(cells));
  return table({"Of run", "Calls", "Function", "Why"}, 2, rows);
}

std::string races_table(const Profile& profile) {
  if (profile.races.empty()) return element("p", "None was decided.");
  std::vector<Cells> rows;
  rows.reserve(profile.races.size());
  for (const profile::RaceOutcome& race : profile.races)
    rows.push_back({profile::factor(race.speed_up, "×"), std::to_string(race.tutti_wins), std::to_string(race.mpi_wins),
                    race.collective, profile::calls_in(race)});
  return table({"Tutti's speed-up", "Won by Tutti", "Won by the MPI", "Collective", "Blocks"}, 3, rows);
}

/// Calls are matched by function, size and line.
std::string changes_table(std::span<const Profile* const> profiles) {
  struct Change {
    std::array<double, 2> seconds{};
    std::array<std::string, 2> paths;
  };
  std::map<Cells, Change> changes;
  for (const int side : {0, 1}) {
    for (const Entry& entry : profiles[side]->entries) {
      Change& change = changes[{profile::size_range(entry), entry.function, profile::short_place(entry.site)}];
      change.seconds[side] += entry.seconds / static_cast<double>(profiles[side]->ranks.size());
      if (change.paths[side].empty()) change.paths[side] = profile::path_of(entry);
    }
  }
  std::multimap<double, Cells, std::greater<>> ranking;
  for (const auto& [what, change] : changes) {
    const auto& [seconds, paths] = change;
    const double difference = seconds[1] - seconds[0];
    ranking.emplace(std::abs(difference), Cells{(difference < 0 ? "−" : "+") + format_seconds(std::abs(difference)),
                                                format_seconds(seconds[0]), format_seconds(seconds[1]), what[0],
                                                what[1], what[2], paths[0], paths[1]});
  }
  std::vector<Cells> rows;
  for (auto& [size, cells] : ranking) rows.push_back(std::move(cells));
  return table({"Change", "A", "B", "Size", "Function", "Site", "Algorithm in A", "Algorithm in B"}, 4, rows);
}

std::string title_of(std::span<const Profile* const> profiles) {
  const Totals last(*profiles.back());
  if (profiles.size() == 1) return "MPI takes " + percent(last.share(last.mpi_seconds)) + " of this run";
  const double gain = last.elapsed_seconds > 0 ? Totals(*profiles.front()).elapsed_seconds / last.elapsed_seconds : 1;
  return "Run B is " + profile::factor(gain, "×") + " as fast as run A";
}

}  // namespace

std::string to_page(std::span<const NamedProfile> named) {
  const bool compares = named.size() == 2;
  std::vector<const Profile*> profiles;
  double longest_seconds = 0;
  for (const NamedProfile& each : named) {
    profiles.push_back(&each.profile);
    longest_seconds = std::max(longest_seconds, Totals(each.profile).elapsed_seconds);
  }
  const auto for_each_side = [&](auto part) {
    if (!compares) return part(*profiles[0]);
    return element("h3", "Run A") + part(*profiles[0]) + element("h3", "Run B") + part(*profiles[1]);
  };

  std::string html =
      "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
      "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
      "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'\">\n" +
      element("title", "Tutti: " + named.back().path) + fmt::format("<style>{}</style>\n</head>\n<body>\n", style) +
      element("h1", title_of(profiles));
  html += compares ? conditions_of(named[0], "A is ") + conditions_of(named[1], "B is ") : conditions_of(named[0], "");
  if (compares)
    html += element("p", "Single runs differ by chance; tutti bench on the program gives the uncertainty.", "faint");
  html += tiles(profiles) + advice_section(named.back(), compares);
  html += element("h2", "Time by rank") + chart_legend(true) +
          for_each_side([&](const Profile& profile) { return ranks_chart(profile, longest_seconds); });
  if (profiles.back()->nodes > 1)
    html += element("h2", "Time by node, per rank") + chart_legend(true) +
            for_each_side([&](const Profile& profile) { return nodes_chart(profile, longest_seconds); });
  html += element("h2", "MPI's share over time") + for_each_side(timeline_map);
  html += element("h2", "Bytes between ranks") + for_each_side(matrix_map);
  html += element("h2", "Time by function, per rank") + chart_legend(false) + functions_chart(profiles);
  html += element("h2", "Time by size of block or message, per rank") + chart_legend(false) + sizes_chart(profiles);
  if (compares) html += element("h2", "What has changed, per rank") + changes_table(profiles);
  html += element("h2", "Calls, summed over the ranks") + for_each_side(calls_table);
  html += element("h2", "What went to the MPI") + for_each_side(host_table);
  html += element("h2", "Races against the MPI") + for_each_side(races_table);
  return html + "</body>\n</html>\n";
}

}  // namespace tutti::tools
