#include "report/charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "markup.hpp"
#include "profile/wording.hpp"

namespace tutti::tools {
namespace {

constexpr std::size_t most_rank_bars = 32;
constexpr std::size_t most_function_bars = 10;

struct Split {
  double outside = 0;
  double working = 0;
  double waiting = 0;

  double all() const { return outside + working + waiting; }
};

std::string bar(std::string_view label, const Split& split, double longest_seconds, std::string_view note) {
  std::string parts;
  for (const auto& [name, seconds] :
       {std::pair{"outside", split.outside}, {"working", split.working}, {"waiting", split.waiting}}) {
    if (seconds <= 0 || longest_seconds <= 0) continue;
    parts += fmt::format("<i class='{0}' style='width:{1:.2f}%' title='{0}: {2}'></i>", name,
                         100 * std::min(seconds / longest_seconds, 1.0), format_seconds(seconds));
  }
  return fmt::format("<span class='label'>{}</span><span class='bar'>{}</span><span class='value'>{}</span>\n",
                     escape(label), parts, escape(note));
}

std::string chart(std::string_view name, const std::string& bars) {
  return fmt::format("<div class='chart {}'>\n{}</div>\n", name, bars.empty() ? "<span>No such calls.</span>" : bars);
}

struct Group {
  std::string label;
  std::array<Split, 2> splits;

  double most() const { return std::max(splits[0].all(), splits[1].all()); }
};

/// In the order of their keys. `label_of` gives nothing for the entries that do not count.
template <class KeyOf, class LabelOf>
std::vector<Group> groups_of(std::span<const profile::Profile* const> profiles, KeyOf key_of, LabelOf label_of) {
  std::map<std::decay_t<std::invoke_result_t<KeyOf, profile::Entry>>, Group> by_key;
  for (std::size_t side = 0; side < profiles.size(); ++side) {
    const auto ranks = static_cast<double>(profiles[side]->ranks.size());
    for (const profile::Entry& entry : profiles[side]->entries) {
      const std::string label = std::invoke(label_of, entry);
      if (label.empty()) continue;
      Group& group = by_key[std::invoke(key_of, entry)];
      group.label = label;
      group.splits[side].working += entry.working_seconds() / ranks;
      group.splits[side].waiting += entry.waiting_seconds / ranks;
    }
  }
  std::vector<Group> groups;
  groups.reserve(by_key.size());
  for (const auto& [key, group] : by_key) groups.push_back(group);
  return groups;
}

std::string grouped_bars(const std::vector<Group>& groups, std::size_t sides) {
  std::string bars;
  const double longest_seconds = groups.empty() ? 0 : std::ranges::max(groups, {}, &Group::most).most();
  for (const auto& [label, splits] : groups) {
    for (std::size_t side = 0; side < sides; ++side) {
      const std::string tag = sides == 1 ? "" : side == 0 ? "A: " : "B: ";
      bars += bar(side == 0 ? label : "", splits[side], longest_seconds, tag + format_seconds(splits[side].all()));
    }
  }
  return bars;
}

}  // namespace

std::string ranks_chart(const profile::Profile& profile, double longest_seconds) {
  const std::size_t ranks = profile.ranks.size();
  const std::size_t per_bar = divide_up(ranks, most_rank_bars);
  std::string bars;
  for (std::size_t first = 0; first < ranks; first += per_bar) {
    const std::size_t count = std::min(per_bar, ranks - first);
    Split sum;
    double caused_seconds = 0;
    for (const profile::Rank& rank : std::span(profile.ranks).subspan(first, count)) {
      sum = {sum.outside + (rank.run_seconds - rank.mpi_seconds) / count,
             sum.working + (rank.mpi_seconds - rank.waiting_seconds) / count,
             sum.waiting + rank.waiting_seconds / count};
      caused_seconds += rank.caused_seconds;
    }
    const std::string label =
        count > 1 ? fmt::format("ranks {} to {}", first, first + count - 1)
                  : fmt::format("rank {}{}", first, profile.nodes > 1 ? " on " + profile.ranks[first].host : "");
    bars += bar(label, sum, longest_seconds, "awaited " + format_seconds(caused_seconds));
  }
  return chart("ranks", bars);
}

std::string functions_chart(std::span<const profile::Profile* const> profiles) {
  std::vector<Group> groups = groups_of(profiles, &profile::Entry::function, &profile::Entry::function);
  std::ranges::stable_sort(groups, std::greater{}, &Group::most);
  groups.resize(std::min(groups.size(), most_function_bars));
  return chart("functions", grouped_bars(groups, profiles.size()));
}

std::string sizes_chart(std::span<const profile::Profile* const> profiles) {
  return chart("sizes",
               grouped_bars(groups_of(profiles, &profile::Entry::min_bytes, profile::size_range), profiles.size()));
}

std::string chart_legend(bool with_outside) {
  return fmt::format(
      "<p class='legend'>{}<i class='working'></i>communicating <i class='waiting'></i>waiting for late ranks</p>\n",
      with_outside ? "<i class='outside'></i>outside MPI " : "");
}

}  // namespace tutti::tools
