#include "coll/select/team.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <numeric>
#include <thread>

#include "support/ranks.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

Buffer buffer_of(std::vector<int>& values, std::size_t count) {
  return {reinterpret_cast<std::byte*>(values.data()), count * sizeof(int)};
}

TEST(Team, RootRunsAheadOfReadersThatHaveNotCome) {
  run_engines({3}, Settings(), [](Engine& engine, Bootstrap& group) {
    const auto team = Team::form(engine, group);
    if (group.rank() != 0) meet(group);
    for (std::uint32_t i = 0; i < TeamSegment::first_slots; ++i) {
      run_and_verify(*team, {.collective = Collective::bcast, .words = 1 + 100 * i, .seed = i}, group);
    }
    if (group.rank() == 0) meet(group);
  });
}

TEST(Team, SendersOfAGathervLeaveBeforeTheRootComes) {
  run_engines({4}, Settings(), [](Engine& engine, Bootstrap& group) {
    const auto team = Team::form(engine, group);
    if (group.rank() == 0) meet(group);
    run_and_verify(*team, {.collective = Collective::gatherv, .words = 20000}, group);
    if (group.rank() != 0) meet(group);
  });
}

TEST(Team, WaitingPollsTheHost) {
  static std::atomic<int> polls;
  polls = 0;
  for (const int ranks : {2, 3}) {
    const ThreadNode node({ranks});
    run_threads(ranks, [&](Bootstrap& group) {
      Engine engine(Settings(), node.position(group.rank()), [] { ++polls; });
      const auto team = Team::form(engine, group);
      // Rank 0 stands for one that is stuck in the host until its peers progress.
      for (const int enough = polls + 100; group.rank() == 0 && polls < enough;) std::this_thread::yield();
      run_and_verify(*team, {}, group);
    });
  }
  EXPECT_GE(polls, 200);
}

TEST(Team, ShortBufferIsTruncatedAndTheTeamStaysUsable) {
  for (const std::size_t sent : {4, 100000}) {
    run_engines({2}, Settings(), [&](Engine& engine, Bootstrap& group) {
      const auto team = Team::form(engine, group);
      const bool is_root = group.rank() == 0;
      std::vector<int> values(sent, is_root ? 7 : -1);
      const Blocks blocks{buffer_of(values, is_root ? sent : 3)};
      EXPECT_EQ(run_call(*team, Collective::bcast, {blocks, blocks}), is_root ? Result::ok : Result::truncated);
      EXPECT_EQ(values[2], 7);
      EXPECT_EQ(values[3], is_root ? 7 : -1);
      run_and_verify(*team, {.collective = Collective::allreduce, .words = 5000}, group);
    });
  }
}

TEST(Team, LongBufferOfABroadcastIsUnderfilled) {
  for (const char* algorithm : {"flag", "staged", "tree", "cma"}) {
    Settings settings;
    settings.set("bcast", algorithm);
    run_engines({3}, settings, [&](Engine& engine, Bootstrap& group) {
      const auto team = Team::form(engine, group);
      const bool is_last = group.rank() == 2;
      std::vector<int> values(4, group.rank());
      const Blocks blocks{buffer_of(values, is_last ? 4 : 3)};
      EXPECT_EQ(run_call(*team, Collective::bcast, {blocks, blocks}), is_last ? Result::underfilled : Result::ok)
          << algorithm;
      EXPECT_EQ(values, (std::vector{0, 0, 0, group.rank()}));
    });
  }
}

TEST(Team, ReductionOfUnequalLengthsFailsOnAllRanks) {
  for (const char* algorithm : {"flag", "staged", "sliced", "gated", "direct"}) {
    Settings settings;
    settings.set("allreduce", algorithm);
    run_engines({.ranks = 3, .heaps = true}, settings, [&](Engine& engine, Bootstrap& group) {
      const auto team = Team::form(engine, group);
      std::vector<int> values(100);
      const Blocks blocks{buffer_of(values, group.rank() == 1 ? 100 : 50)};
      const Reduction sum{.kernel = find_reduce_kernel(Operator::sum, Element::i32, Simd::baseline),
                          .element_bytes = 4};
      EXPECT_EQ(run_call(*team, Collective::allreduce, {blocks, blocks, sum}), Result::truncated) << algorithm;
      run_and_verify(*team, {.collective = Collective::allreduce, .words = 50}, group);
    });
  }
}

TEST(Team, AllRanksGoWithoutWhenOneHasNoSegmentLeft) {
  run_engines({3}, Settings(), [](Engine& engine, Bootstrap& group) {
    const auto first = Team::form(engine, group);
    const auto hoarded = group.rank() == 1 ? engine.segments().take() : std::nullopt;
    EXPECT_EQ(Team::form(engine, group), nullptr);

    if (hoarded) engine.segments().retire(*hoarded, {}, 0);
    const auto second = Team::form(engine, group);
    ASSERT_NE(second, nullptr);
    run_and_verify(*second, {.collective = Collective::alltoall, .words = 9}, group);
  });
}

TEST(Team, SegmentIsNotReusedWhileAReaderIsBehind) {
  run_engines({2}, Settings(), [](Engine& engine, Bootstrap& group) {
    const Scenario early{.collective = Collective::bcast, .words = 3000, .seed = 1};
    auto old_team = Team::form(engine, group);
    if (group.rank() == 0) {
      run_and_verify(*old_team, early, group);
      old_team.reset();
    }
    const auto new_team = Team::form(engine, group);
    for (std::uint32_t i = 0; i < 2 * TeamSegment::first_slots; ++i) {
      run_and_verify(*new_team, {.collective = Collective::bcast, .words = 3000, .seed = 2 + i}, group);
    }
    if (group.rank() == 1) run_and_verify(*old_team, early, group);
  });
}

std::uint32_t staging_row(Team& team) {
  Channel& channel = team.context().channel;
  channel.offer_scratch();
  channel.finish_call();
  return channel.own_segment().scratch_row;
}

TEST(Team, ManyTeamsShareAFewStagingAreas) {
  run_engines({.ranks = 3, .segments_per_rank = 100}, Settings(), [](Engine& engine, Bootstrap& group) {
    std::vector<std::unique_ptr<Team>> teams(100);
    for (auto& team : teams) team = Team::form(engine, group);
    for (std::uint32_t i = 0; i < 300; ++i) {
      run_and_verify(*teams[i % 100], {.collective = Collective::allgather, .words = 3000, .seed = i}, group);
      EXPECT_LT(staging_row(*teams[i % 100]), 4);
    }
  });
}

TEST(Team, AStagingAreaIsNotTakenOverBeforeItHasBeenRead) {
  run_engines({.ranks = 2, .segments_per_rank = 20}, Settings(), [](Engine& engine, Bootstrap& group) {
    std::vector<std::unique_ptr<Team>> teams(20);
    for (auto& team : teams) team = Team::form(engine, group);
    if (group.rank() == 1) meet(group);
    for (std::uint32_t i = 0; i < teams.size(); ++i) {
      run_and_verify(*teams[i], {.collective = Collective::bcast, .words = 100'000, .seed = i}, group);
      if (i % 2 == 0) teams[i].reset();
    }
    if (group.rank() == 0) meet(group);
  });
}

TEST(Team, ThreadsOfOneRankStageAtTheSameTime) {
  constexpr int threads = 6;
  run_engines({.ranks = 3, .segments_per_rank = 2 * threads}, Settings(), [](Engine& engine, Bootstrap& group) {
    std::vector<std::unique_ptr<Team>> teams(2 * threads);
    for (auto& team : teams) team = Team::form(engine, group);
    run_threads(threads, [&](Bootstrap& thread) {
      for (std::uint32_t i = 0; i < 100; ++i) {
        const Collective collective = i % 3 == 0 ? Collective::bcast : Collective::allreduce;
        run_and_verify(*teams[thread.rank() + i % 2 * threads],
                       {.collective = collective, .words = 2000, .gaps = i % 5 == 0, .seed = i}, group);
      }
    });
  });
}

TEST(Team, ARankThatNeverWaitsStillDrivesTheMpi) {
  static int polls = 0;
  const auto arena = make_arena(1, 1);
  StagingPool staging_pool(arena.get(), 0);
  Channel channel(0, staging_pool, std::array{ArenaIndex{0}}, 1, {.waiting = {.poll_mpi = [] { ++polls; }}});
  for (int round = 0; round < 3; ++round) {
    const int before = polls;
    for (int call = 0; call < 2000; ++call) channel.finish_call();
    EXPECT_GT(polls, before);
  }
}

TEST(Team, TwoSegmentsServeAnyNumberOfSuccessiveTeams) {
  run_engines({3}, Settings(), [](Engine& engine, Bootstrap& group) {
    for (std::uint32_t round = 0; round < 500; ++round) {
      const auto team = Team::form(engine, group);
      ASSERT_NE(team, nullptr);
      run_and_verify(*team, {.collective = Collective::bcast, .words = 1 + round % 5 * 300, .seed = round}, group);
    }
    const auto calls = engine.calls();
    EXPECT_EQ(std::accumulate(calls.begin(), calls.end(), std::uint64_t{0}), 500);
  });
}

}  // namespace
}  // namespace tutti::test
