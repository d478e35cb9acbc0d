#include "profile/profile.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "base/text.hpp"

namespace tutti::profile {
namespace {

constexpr std::size_t most_named_ranks = 8;

auto identity_of(const Entry& entry) {
  return std::tie(entry.function, entry.communicator_ranks, entry.min_bytes, entry.site.module, entry.site.offset,
                  entry.algorithm, entry.reason, entry.between_nodes);
}

void add_to(Entry& sum, const Entry& more) {
  sum.calls += more.calls;
  sum.bytes += more.bytes;
  sum.seconds += more.seconds;
  sum.compared_seconds += more.compared_seconds;
  sum.waiting_seconds += more.waiting_seconds;
  std::map<int, double> by_rank;
  for (const auto& [rank, seconds] : std::exchange(sum.late_ranks, {})) by_rank[rank] += seconds;
  for (const auto& [rank, seconds] : more.late_ranks) by_rank[rank] += seconds;
  for (const auto& [rank, seconds] : by_rank) sum.late_ranks.push_back({rank, seconds});
}

}  // namespace

std::optional<Collective> Entry::blocking_collective() const {
  const bool counts = kind == "collective" && communicator_ranks > 1 && function.size() > 4;
  return counts ? find_collective(to_lower(function.substr(4))) : std::nullopt;
}

void Profile::absorb(Profile later) {
  nodes += later.nodes;
  oversubscribed |= later.oversubscribed;
  std::ranges::move(later.ranks, std::back_inserter(ranks));
  std::ranges::move(later.entries, std::back_inserter(entries));
  std::ranges::sort(entries, {}, identity_of);
  for (Entry& entry : std::exchange(entries, {})) {
    if (!entries.empty() && identity_of(entries.back()) == identity_of(entry)) {
      add_to(entries.back(), entry);
    } else {
      entries.push_back(std::move(entry));
    }
  }
}

void Profile::complete(Locator locator) {
  for (const Entry& entry : entries) locator.frames(entry.site.module, entry.site.offset);
  locator.look_up();
  for (Entry& entry : entries) {
    const Locator::Frame& frame = locator.frames(entry.site.module, entry.site.offset).front();
    entry.site.place = entry.site.module.empty() ? "other sites" : frame.place;
    entry.site.caller = frame.function;
    entry.site.offset %= script_base;
    for (const auto& [rank, seconds] : entry.late_ranks) ranks[rank].caused_seconds += seconds;
    std::ranges::sort(entry.late_ranks, std::greater{}, &Lateness::seconds);
    entry.late_ranks.resize(std::min(entry.late_ranks.size(), most_named_ranks));
  }
  std::ranges::stable_sort(entries, std::greater{}, &Entry::seconds);
}

Totals::Totals(const Profile& profile) {
  double outside_seconds = 0;
  for (const Rank& rank : profile.ranks) {
    elapsed_seconds = std::max(elapsed_seconds, rank.run_seconds);
    outside_seconds = std::max(outside_seconds, rank.outside_seconds());
    run_seconds += rank.run_seconds;
    mpi_seconds += rank.mpi_seconds;
    waiting_seconds += rank.waiting_seconds;
  }
  if (outside_seconds > 0) {
    most_gain = elapsed_seconds / outside_seconds;
    load_balance = (run_seconds - mpi_seconds) / static_cast<double>(profile.ranks.size()) / outside_seconds;
    communication_efficiency = 1 / most_gain;
  }
  latest_rank =
      static_cast<int>(std::ranges::max_element(profile.ranks, {}, &Rank::caused_seconds) - profile.ranks.begin());
}

}  // namespace tutti::profile
