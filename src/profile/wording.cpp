#include "profile/wording.hpp"

#include <algorithm>
#include <cstdio>
#include <span>

#include "base/text.hpp"

namespace tutti::profile {
namespace {

template <class... Values>
std::string printed(const char* format, Values... values) {
  std::string text(std::snprintf(nullptr, 0, format, values...), ' ');
  std::snprintf(text.data(), text.size() + 1, format, values...);
  return text;
}

std::string size_range(std::uint64_t min_bytes, std::uint64_t max_bytes) {
  if (min_bytes == max_bytes) return min_bytes == 0 ? "" : format_bytes(min_bytes);
  std::string from = format_bytes(min_bytes);
  const std::string below = format_bytes(max_bytes + 1);
  if (below.ends_with(from.substr(from.find(' ')))) from.erase(from.find(' '));
  return from + '-' + below;
}

}  // namespace

std::string percent(double share) { return printed(share > 0 && share < 0.0995 ? "%.1f%%" : "%.0f%%", 100 * share); }

std::string factor(double gain, std::string_view sign) {
  return (gain > 100 ? "over 100" : printed("%.2f", gain)) + std::string(sign);
}

std::string rough_bytes(double bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return printed("%.3g %s", bytes, units[unit]);
}

std::string size_range(const Entry& entry) { return size_range(entry.min_bytes, entry.max_bytes); }

std::string calls_in(const RaceOutcome& race) {
  std::string text = race.max_bytes == 0 && race.min_bytes > 0 ? "from " + format_bytes(race.min_bytes)
                                                               : size_range(race.min_bytes, race.max_bytes);
  if (race.between_nodes) text += text.empty() ? "between nodes" : " between nodes";
  return text;
}

std::string waiting_share(const Entry& entry) {
  return entry.compared_seconds > 0 && entry.seconds > 0 ? percent(entry.waiting_seconds / entry.seconds) : "?";
}

std::string path_of(const Entry& entry) {
  return entry.algorithm + (entry.between_nodes ? " between nodes" : "") +
         (entry.reason.empty() ? "" : " (" + entry.reason + ')');
}

std::string short_place(const Site& site) { return site.place.substr(site.place.rfind('/') + 1); }

std::string lateness_of(const Profile& profile, int rank) {
  const Rank& own = profile.ranks[rank];
  const double others = static_cast<double>(std::max<std::size_t>(profile.ranks.size() - 1, 1));
  const double late =
      own.compared_calls > 0 ? static_cast<double>(own.late_calls) / static_cast<double>(own.compared_calls) : 0;
  return (late >= 0.01 ? "is late in " + percent(late) + " of its collective calls, and " : "") +
         "keeps the others waiting for " + format_seconds(own.caused_seconds / others) + " each, on average";
}

std::vector<std::string> summary_of(const Profile& profile) {
  constexpr std::size_t most_rows = 5;
  const Totals totals(profile);
  std::vector<std::string> lines = {
      "MPI took " + percent(totals.share(totals.mpi_seconds)) + " of " + format_seconds(totals.elapsed_seconds) +
          " on " + std::to_string(profile.ranks.size()) + (profile.ranks.size() > 1 ? " ranks" : " rank") + ", with " +
          percent(totals.share(totals.waiting_seconds)) + " spent waiting for late ranks",
      "with no time in MPI at all, the run could be at most " + factor(totals.most_gain, "x") + " as fast"};
  const auto add_row = [&](const auto&... cells) {
    lines.push_back(printed("%7s %8s %10s  %-20s %-14s %-24s %s", std::string(cells).c_str()...));
  };
  if (!profile.entries.empty()) add_row("of run", "waiting", "calls", "function", "size", "site", "algorithm");
  for (const Entry& entry : std::span(profile.entries).first(std::min(most_rows, profile.entries.size()))) {
    add_row(percent(totals.share(entry.seconds)), waiting_share(entry), std::to_string(entry.calls), entry.function,
            size_range(entry), short_place(entry.site), path_of(entry));
  }
  if (totals.share(profile.ranks[totals.latest_rank].caused_seconds) >= 0.01)
    lines.push_back("rank " + std::to_string(totals.latest_rank) + ' ' + lateness_of(profile, totals.latest_rank));
  if (!profile.races.empty()) {
    const auto wins = [&](std::uint64_t RaceOutcome::*side) {
      std::uint64_t sum = 0;
      for (const RaceOutcome& race : profile.races) sum += race.*side;
      return std::to_string(sum);
    };
    lines.push_back("races won: " + wins(&RaceOutcome::tutti_wins) + " by Tutti, " + wins(&RaceOutcome::mpi_wins) +
                    " by the MPI");
  }
  // Names from the program must not send control characters to the terminal.
  for (std::string& line : lines)
    std::ranges::replace_if(
        line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return lines;
}

}  // namespace tutti::profile
