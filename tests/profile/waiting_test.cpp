// Who has waited for whom, on made-up clocks.

#include <gmock/gmock.h>

#include "profile/arrivals.hpp"
#include "profile/compute_intervals.hpp"
#include "support/ranks.hpp"

namespace tutti::profile {
namespace {

const Key some_call(0x1000, 1, 8, 0, 3);

/// Three ranks, 10 to 12 in their job, whose counters start apart and run at 1, 2 and 4 ticks a nanosecond.
class ThreeRanks {
 public:
  ThreeRanks() {
    for (int rank = 0; rank < 3; ++rank) arrivals_.emplace_back(std::vector{10, 11, 12}, rank, moment(rank, 0));
  }

  /// When each enters and leaves, in microseconds.
  void call(std::array<std::pair<int, int>, 3> stays, int root = -1) {
    for (int rank = 0; rank < 3; ++rank)
      arrivals_[rank].add(
          {some_call, moment(rank, stays[rank].first).count, moment(rank, stays[rank].second).count, root});
  }

  void compare() {
    std::array<std::span<std::int64_t>, 3> offers;
    for (int rank = 0; rank < 3; ++rank) offers[rank] = arrivals_[rank].offer(moment(rank, 1 << 24));
    for (std::size_t i = 0; i < offers[0].size(); ++i)
      offers[0][i] = offers[1][i] = offers[2][i] = std::max({offers[0][i], offers[1][i], offers[2][i]});
    for (int rank = 0; rank < 3; ++rank) arrivals_[rank].settle(tallies[rank]);
  }

  /// Microseconds by late rank.
  std::map<int, Ticks> waits_of(int rank) {
    std::map<int, Ticks> waits;
    for (const auto& [late, time] : tallies[rank][some_call].blamed) waits[late] = (time >> rank) / 1000;
    return waits;
  }

  std::array<Tally, 3> tallies;

 private:
  static Moment moment(int rank, std::int64_t microseconds) {
    return {rank * 777'777 + (1000 * microseconds << rank), 1000 * microseconds};
  }

  std::vector<Arrivals> arrivals_;
};

using Waits = std::map<int, Ticks>;

TEST(Arrivals, EachRankWaitsUntilTheLastHasCome) {
  ThreeRanks ranks;
  ranks.call({{{100, 205}, {150, 205}, {200, 205}}});
  ranks.call({{{302, 310}, {300, 310}, {301, 310}}});
  ranks.compare();
  EXPECT_EQ(ranks.waits_of(0), (Waits{{12, 100}}));
  EXPECT_EQ(ranks.waits_of(1), (Waits{{10, 2}, {12, 50}}));
  EXPECT_EQ(ranks.waits_of(2), (Waits{{10, 1}}));
  EXPECT_EQ(ranks.tallies[2].late_calls, 1);
  EXPECT_EQ(ranks.tallies[0].late_calls, 0);
}

TEST(Arrivals, ARankThatHasLeftHasWaitedOnlyForTheRoot) {
  ThreeRanks ranks;
  ranks.call({{{100, 205}, {200, 201}, {900, 901}}}, 1);
  ranks.compare();
  EXPECT_EQ(ranks.waits_of(0), (Waits{{11, 100}}));
  EXPECT_EQ(ranks.waits_of(1), Waits());
  EXPECT_EQ(ranks.waits_of(2), Waits());
}

TEST(Arrivals, ALongBatchIsAnEvenSampleThatIsTheSameOnAllRanks) {
  ThreeRanks ranks;
  constexpr int calls = 100'000;
  for (int call = 0; call < calls; ++call) {
    const int start = 100 * call;
    const bool is_early = call < calls / 4;
    ranks.call(
        {{{start, start + 60}, {start + (is_early ? 50 : 0), start + 60}, {start + (is_early ? 0 : 50), start + 60}}});
  }
  ranks.compare();
  const Waits waits = ranks.waits_of(0);
  EXPECT_EQ(waits.at(11) + waits.at(12), 50 * Arrivals::most_calls);
  EXPECT_NEAR(waits.at(11) / 50.0 / Arrivals::most_calls, 0.25, 0.05);
}

TEST(ComputeIntervals, OnlySpellsThatEndDuringACallHoldItUp) {
  ComputeIntervals compute_intervals{};
  for (const auto& [from, to] : {std::pair{0, 90}, {95, 130}, {140, 150}, {160, 300}}) compute_intervals.add(from, to);
  EXPECT_EQ(compute_intervals.during(100, 200), 40);
}

TEST(Clock, RanksFindHowFarTheirClocksAreApart) {
  constexpr std::int64_t day = 86'400'000'000'000;
  static thread_local std::int64_t lead = 0;
  test::run_threads(3, [&](Bootstrap& group) {
    const auto maximize = [&](std::span<std::int64_t> values) {
      values[0] = std::ranges::max(group.allgather(values[0]));
    };
    lead = group.rank() == 2 ? -day : 0;
    const std::int64_t start = steady_nanoseconds();
    const std::int64_t offset =
        agree_on_offset(maximize, group.rank() == 0, 0, [] { return steady_nanoseconds() + lead; });
    // A guess that is right stays, and another errs by less than the exchanges take.
    EXPECT_LE(std::abs(offset - lead), lead == 0 ? 0 : steady_nanoseconds() - start);
  });
}

TEST(Tally, SitesPastItsLimitShareARowAndLoseNoCall) {
  Tally tally;
  for (std::uint64_t site = 1; site <= 3 * Tally::most_rows; ++site) ++tally[{site, 1, 100, 0, 2}].calls;
  EXPECT_EQ(tally.rows().size(), Tally::most_rows + 1);
  EXPECT_EQ((tally[{0, 1, 64, 0, 0}].calls), 2 * Tally::most_rows);
}

TEST(Tally, ARowKeepsTheRanksThatMatterAmongMany) {
  Row row;
  for (int rank = 0; rank < 1000; ++rank) row.blame(rank, rank == 700 ? 500 : 1);
  EXPECT_EQ(row.waiting, 1499);
  EXPECT_EQ(row.blamed.size(), Row::most_blamed);
  EXPECT_EQ(std::ranges::max(row.blamed, {}, &Row::Blame::time).rank, 700);
}

}  // namespace
}  // namespace tutti::profile
