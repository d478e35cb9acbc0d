#include "report/charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "markup.hpp"
#include "profile/wording.hpp"
#include "report/partition.hpp"

namespace tutti::tools {
namespace {

constexpr std::size_t most_rank_bars = 32;
constexpr std::size_t most_node_bars = 16;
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

/// The mean of some ranks.
struct RankMean {
  void add(const profile::Rank& rank) {
    ++count;
    sum = {sum.outside + rank.outside_seconds(), sum.working + rank.mpi_seconds - rank.waiting_seconds,
           sum.waiting + rank.waiting_seconds};
    caused_seconds += rank.caused_seconds;
  }
  Split split() const { return {sum.outside / count, sum.working / count, sum.waiting / count}; }

  double count = 0;
  Split sum;
  double caused_seconds = 0;
};

}  // namespace

std::string name_stretch(std::size_t first, std::size_t count) {
  return count > 1 ? fmt::format("ranks {} to {}", first, first + count - 1) : fmt::format("rank {}", first);
}

std::vector<ExtremeRank> extreme_ranks(const profile::Profile& profile) {
  const auto [idlest, busiest] = std::ranges::minmax_element(profile.ranks, {}, &profile::Rank::outside_seconds);
  std::vector<ExtremeRank> extremes;
  const auto add = [&](std::size_t rank, std::string_view title) {
    if (std::ranges::count(extremes, rank, &ExtremeRank::rank) == 0)
      extremes.push_back({rank, fmt::format("{}: rank {}", title, rank)});
  };
  add(busiest - profile.ranks.begin(), "least in MPI");
  add(idlest - profile.ranks.begin(), "most in MPI");
  if (const int latest = profile::Totals(profile).latest_rank; profile.ranks[latest].caused_seconds > 0)
    add(latest, "most awaited");
  return extremes;
}

std::string ranks_chart(const profile::Profile& profile, double longest_seconds) {
  const std::size_t ranks = profile.ranks.size();
  const std::size_t per_bar = divide_up(ranks, most_rank_bars);
  const auto bar_of = [&](std::size_t first, std::size_t count, const std::string& label) {
    RankMean mean;
    for (const profile::Rank& rank : std::span(profile.ranks).subspan(first, count)) mean.add(rank);
    const std::string host = count == 1 && profile.nodes > 1 ? " on " + profile.ranks[first].host : "";
    return bar(label + host, mean.split(), longest_seconds, "awaited " + format_seconds(mean.caused_seconds));
  };
  std::string bars;
  for (std::size_t first = 0; first < ranks; first += per_bar)
    bars += bar_of(first, std::min(per_bar, ranks - first), name_stretch(first, std::min(per_bar, ranks - first)));
  for (const auto& [rank, label] : per_bar > 1 ? extreme_ranks(profile) : std::vector<ExtremeRank>())
    bars += bar_of(rank, 1, label);
  return chart("ranks", bars);
}

std::string nodes_chart(const profile::Profile& profile, double longest_seconds) {
  struct Node {
    std::string host;
    RankMean mean;
    double bytes_out = 0;
  };
  const RankPlacement placement = actual_placement(profile);
  std::vector<Node> nodes(placement.hosts.size());
  for (std::size_t rank = 0; rank < profile.ranks.size(); ++rank) {
    Node& node = nodes[placement.host_of[rank]];
    node.host = profile.ranks[rank].host;
    node.mean.add(profile.ranks[rank]);
    for (const auto& [peer, messages, bytes] : profile.ranks[rank].sent) {
      if (peer < std::ssize(profile.ranks) && profile.ranks[peer].host != node.host)
        node.bytes_out += static_cast<double>(bytes);
    }
  }
  std::ranges::stable_sort(nodes, std::greater{}, [](const Node& node) { return node.mean.split().outside; });
  std::string bars;
  const std::size_t hidden = nodes.size() - std::min(nodes.size(), most_node_bars);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (i == most_node_bars / 2 && hidden > 0) {
      bars += bar(fmt::format("{} more", hidden), {}, longest_seconds, "");
      i += hidden;
    }
    bars += bar(fmt::format("{} ({})", nodes[i].host, nodes[i].mean.count), nodes[i].mean.split(), longest_seconds,
                "sent out " + profile::rough_bytes(nodes[i].bytes_out));
  }
  return chart("nodes", bars);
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
