#include <gtest/gtest.h>

#include <thread>

#include "coll/select/mpi_races.hpp"
#include "support/ranks.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

using namespace std::chrono_literals;

/// For a communicator of one rank, whose starts go as the test says.
struct ScriptedSync final : TrialSync {
  Start start(unsigned /*race*/, bool /*waits*/) override { return ++starts, next; }
  void maximize(std::span<std::int64_t> /*values*/, bool waits) override { unawaited_exchanges += waits ? 0 : 1; }

  Start next = Start::together;
  int starts = 0;
  int unawaited_exchanges = 0;
};

/// Returns how many of the calls the MPI has run. Every ninth is disturbed.
int play_races(MpiRaces& races, TrialSync& sync, std::size_t bytes, int calls, double mpi_seconds) {
  const std::size_t number = races.number_of(Collective::allgather, bytes);
  int on_mpi = 0;
  for (int call = 0; call < calls; ++call) {
    Race& race = races[number];
    const MpiRaces::Turn turn =
        race.is_on() ? races.take_turn(number, sync) : (race.count(), MpiRaces::Turn{race.is_won()});
    if (turn.cost != nullptr)
      *turn.cost = RaceCosts::of_call((turn.is_mpis ? mpi_seconds : 1) + (call % 9 == 0 ? 9 : 0), bytes);
    on_mpi += static_cast<int>(turn.is_mpis);
  }
  return on_mpi;
}

TEST(MpiRaces, TheFasterSideGetsNearlyAllCallsAndMayLoseThemAgain) {
  for (const std::size_t bytes : {std::size_t{8}, mib}) {
    MpiRaces races(false);
    ScriptedSync sync;
    EXPECT_GT(play_races(races, sync, bytes, 3000, 0.8), 2900);
    play_races(races, sync, bytes, 20'000, 1.2);
    EXPECT_LT(play_races(races, sync, bytes, 100'000, 1.2), 30);
    EXPECT_LT(sync.starts, 200);
  }
}

TEST(MpiRaces, ATieGoesToTheMpiOnlyBetweenNodes) {
  for (const bool spans_nodes : {false, true}) {
    MpiRaces races(spans_nodes);
    ScriptedSync sync;
    EXPECT_EQ(play_races(races, sync, 8, 1000, 1.01) > 500, spans_nodes);
  }
}

TEST(MpiRaces, ATeamWarmsUpBeforeItsFirst) {
  for (const auto& [bytes, calls] : {std::pair{std::size_t{8}, 64}, {64 * kib, 64}, {512 * kib, 16}, {16 * mib, 8}}) {
    MpiRaces races(false);
    ScriptedSync sync;
    play_races(races, sync, bytes, calls, 0.5);
    EXPECT_EQ(sync.starts, 0) << bytes;
    play_races(races, sync, bytes, 1, 0.5);
    EXPECT_EQ(sync.starts, 1) << bytes;
  }
}

TEST(MpiRaces, EachPowerOfTwoHasItsOwn) {
  MpiRaces races(false);
  ScriptedSync sync;
  play_races(races, sync, 100 * kib, 80, 0.5);
  EXPECT_TRUE(races[races.number_of(Collective::allgather, 64 * kib)].is_won());
  EXPECT_FALSE(races[races.number_of(Collective::allgather, 128 * kib)].is_won());
  EXPECT_FALSE(races[races.number_of(Collective::alltoall, 64 * kib)].is_won());
  EXPECT_EQ(MpiRaces::least_bytes_of(races.number_of(Collective::allgather, 100 * kib)), 64 * kib);
  EXPECT_LT(MpiRaces(true).number_of(Collective::exscan, SIZE_MAX), MpiRaces::count);
}

TEST(MpiRaces, RanksThatDoNotComeTogetherStayWithTuttiAndSeldomTry) {
  MpiRaces races(false);
  ScriptedSync sync;
  sync.next = TrialSync::Start::cancelled;
  EXPECT_EQ(play_races(races, sync, 8, 100'000, 0.5), 0);
  EXPECT_LT(sync.starts, 10);

  sync.next = TrialSync::Start::alone;
  EXPECT_LT(play_races(races, sync, mib, 100'000, 0.5), 30);
  EXPECT_GT(sync.unawaited_exchanges, 0);
}

TEST(TimedBarrier, HasTheSameOutcomeOnAllRanksHoweverLateTheyAre) {
  for (const int ranks : {2, 5}) {
    run_engines({ranks}, {}, [&](Engine& engine, Bootstrap& group) {
      const auto team = Team::form(engine, group);
      std::mt19937 random(group.rank());
      std::array<bool, 300> outcomes{};
      for (std::uint32_t round = 0; round < outcomes.size(); ++round) {
        if (random() % 8 == 0) std::this_thread::sleep_for(random() % 600 * 1us);
        outcomes[round] = team->pass_timed_barrier(7, round % 3 == 0 ? 200us : round % 3 == 1 ? 0us : 60s);
        if (round % 4 == 0) run_and_verify(*team, {.collective = Collective::bcast, .words = 3, .seed = round}, group);
      }
      EXPECT_EQ(std::ranges::count(group.allgather(outcomes), outcomes), ranks);
      for (std::size_t round = 2; round < outcomes.size(); round += 3) EXPECT_TRUE(outcomes[round]);
    });
  }
}

TEST(TimedBarrier, FailsIfARankNeverComesOrHasAnotherPurpose) {
  run_engines({3}, {}, [&](Engine& engine, Bootstrap& group) {
    const auto team = Team::form(engine, group);
    EXPECT_FALSE(team->pass_timed_barrier(group.rank() == 1 ? 1 : 0, 60s));
    EXPECT_FALSE(group.rank() != 2 && team->pass_timed_barrier(0, 1ms));
    run_and_verify(*team, {.collective = Collective::allreduce, .words = 3}, group);
    EXPECT_TRUE(team->pass_timed_barrier(0, 60s));
  });
}

}  // namespace
}  // namespace tutti::test
