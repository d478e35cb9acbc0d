#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <list>
#include <thread>

#include "support/kernel_copies.hpp"
#include "support/ranks.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

/// A call on a nonblocking engine, with its buffers.
struct Pending {
  Pending(NbcEngine& nbc_engine, const Scenario& scenario, const Bootstrap& group)
      : trial(scenario, group.rank(), group.size()) {
    task.describe(scenario.collective, trial.call(), group.rank(), group.size());
    nbc_engine.start(task);
  }

  void finish(NbcEngine& nbc_engine) const {
    while (!nbc_engine.advance(task, true)) std::this_thread::yield();
    EXPECT_EQ(task.status, Result::ok);
    EXPECT_TRUE(trial.verify());
  }

  Trial trial;
  NbcTask task;
};

Scenario draw(std::mt19937& random, int ranks) {
  const Collective collective = all_collectives[random() % collective_count];
  Scenario scenario = Scenario::draw(random, collective, 1 + random() % (1U << random() % 16), ranks);
  if (scenario.arithmetic == Arithmetic::affine_maps) scenario.arithmetic = Arithmetic::cancelling_floats;
  return scenario;
}

TEST(NbcEngine, RandomCallsAreRightWithFewOrManyPending) {
  for (const int ranks : {2, 3, 5}) {
    run_engines({.ranks = ranks, .cma = true, .heap = common_heap()}, {}, [&](Engine& engine, Bootstrap& group) {
      auto team = Team::form(engine, group);
      const std::array nbc_engines = {team->nbc_engine(), team->make_nbc_engine()};
      team.reset();
      std::mt19937 random(ranks);
      for (const auto& nbc_engine : nbc_engines) {
        std::list<Pending> pending;
        for (const int at_once : {1, 1, 1, 3, 20, 90, 1, 5}) {
          for (int i = 0; i < at_once; ++i) pending.emplace_back(*nbc_engine, draw(random, ranks), group);
          if (group.rank() % 2 == 0) pending.reverse();
          for (const Pending& call : pending) call.finish(*nbc_engine);
          pending.clear();
        }
      }
      meet(group);
    });
  }
}

TEST(NbcEngine, ShortCallsOfAWideTeamAreRightWithFewOrManyPending) {
  using enum Collective;
  for (const int ranks : {17, 66}) {
    run_engines({.ranks = ranks, .heap = common_heap()}, {}, [&](Engine& engine, Bootstrap& group) {
      const auto team = Team::form(engine, group);
      NbcEngine& nbc_engine = *team->nbc_engine();
      std::mt19937 random(ranks);
      std::list<Pending> pending;
      for (const int at_once : {1, 1, 1, 1, 1, 3, 40, 1, 5}) {
        for (int i = 0; i < at_once; ++i) {
          const Collective collective = std::array{barrier, allreduce, reduce, scan, exscan, bcast}[random() % 6];
          Scenario scenario = Scenario::draw(random, collective, 1 + random() % 300, ranks);
          if (scenario.arithmetic == Arithmetic::affine_maps) scenario.arithmetic = Arithmetic::wrapping_sum;
          pending.emplace_back(nbc_engine, scenario, group);
        }
        for (const Pending& call : pending) call.finish(nbc_engine);
        pending.clear();
      }
      meet(group);
    });
  }
}

TEST(NbcEngine, AWideTeamsRankNeedsAllToStartAndNoMoreOfThem) {
  run_engines({.ranks = 20, .heap = common_heap()}, {}, [&](Engine& engine, Bootstrap& group) {
    const auto team = Team::form(engine, group);
    NbcEngine& nbc_engine = *team->nbc_engine();
    for (const Collective collective : {Collective::barrier, Collective::allreduce}) {
      std::optional<Pending> call;
      if (group.rank() != 11) call.emplace(nbc_engine, Scenario{collective, 5}, group);
      meet(group);
      EXPECT_FALSE(call && nbc_engine.advance(call->task));
      meet(group);
      if (!call) call.emplace(nbc_engine, Scenario{collective, 5}, group);
      meet(group);
      const std::uint64_t earlier_flags = nbc_engine.polled_flags();
      EXPECT_TRUE(nbc_engine.advance(call->task));
      EXPECT_EQ(nbc_engine.polled_flags(), earlier_flags + 1);
      call->finish(nbc_engine);
    }
    meet(group);
  });
}

TEST(NbcEngine, AWideTeamFindsARankWithAnotherCallOrLength) {
  for (const Scenario odd : {Scenario{Collective::barrier}, Scenario{Collective::allreduce, 6}}) {
    run_engines({.ranks = 20, .heap = common_heap()}, {}, [&](Engine& engine, Bootstrap& group) {
      const auto team = Team::form(engine, group);
      const Pending call(*team->nbc_engine(), group.rank() == 9 ? odd : Scenario{Collective::allreduce, 5}, group);
      while (!team->nbc_engine()->advance(call.task)) std::this_thread::yield();
      EXPECT_NE(call.task.status, Result::ok);
      meet(group);
    });
  }
}

TEST(NbcEngine, ARankThatWaitsDeliversToOneThatHasOnlyStarted) {
  for (const Collective collective : {Collective::allreduce, Collective::alltoall}) {
    run_engines({.ranks = 2, .cma = true, .heap = common_heap()}, {}, [&](Engine& engine, Bootstrap& group) {
      const auto team = Team::form(engine, group);
      NbcEngine& nbc_engine = *team->nbc_engine();
      if (group.rank() == 1) meet(group);
      const Pending call(nbc_engine, {collective, 10'000}, group);
      if (group.rank() == 0) {
        for (int poll = 0; poll < 1000; ++poll) EXPECT_FALSE(nbc_engine.advance(call.task, true));
        meet(group);
        call.finish(nbc_engine);
        EXPECT_EQ(nbc_engine.blocks_delivered(), 1);
      }
      meet(group);
      EXPECT_TRUE(call.trial.verify());
      call.finish(nbc_engine);
    });
  }
}

TEST(NbcEngine, ADeliveryThatTheKernelBreaksOffSpoilsNoSumInPlace) {
  std::atomic<std::byte*> target = nullptr;
  run_engines({.ranks = 2, .cma = true, .heap = common_heap()}, {}, [&](Engine& engine, Bootstrap& group) {
    const auto team = Team::form(engine, group);
    NbcEngine& nbc_engine = *team->nbc_engine();
    if (group.rank() == 1) meet(group);
    const Pending call(nbc_engine, {.collective = Collective::allreduce, .words = 10'000, .in_place = true}, group);
    if (group.rank() == 1) target = call.trial.call().receive.first.data;
    for (int poll = 0; group.rank() == 0 && poll < 1000; ++poll) nbc_engine.advance(call.task, true);
    if (group.rank() == 0) meet(group);
    meet(group);
    if (group.rank() == 0) {
      const KernelCopyHook short_write([&] {
        std::memset(target.exchange(nullptr), 0x77, 4 * kib);
        return false;
      });
      call.finish(nbc_engine);
      EXPECT_EQ(target, nullptr);
    }
    meet(group);
    call.finish(nbc_engine);
  });
}

/// What this thread does before each copy that goes through a kernel.
thread_local std::function<void()> before_copy;

void interrupted_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (before_copy) before_copy();
  std::memmove(to, from, bytes);
}

TEST(NbcEngine, AReaderTakesWhatHasComeOfALongSendCopyAndNoMore) {
  static constexpr CopyKernels interrupted{interrupted_copy, interrupted_copy};
  for (const Collective collective : {Collective::bcast, Collective::scatter, Collective::reduce, Collective::scan}) {
    const Scenario scenario{collective, 50'001, collective == Collective::reduce ? 1 : 0};
    run_engines({.ranks = 2, .heap = common_heap()}, {}, [&](Engine& engine, Bootstrap& group) {
      const auto team = Team::form(engine, group);
      NbcEngine& nbc_engine = *team->nbc_engine();
      meet(group);
      if (group.rank() == 0) {
        const CopyKernels* usual = copy_kernels.exchange(&interrupted);
        before_copy = [&, copies = 0]() mutable {
          for (int meetings = ++copies == 5 ? 2 : 0; meetings > 0; --meetings) meet(group);
        };
        const Pending call(nbc_engine, scenario, group);
        before_copy = nullptr;
        copy_kernels = usual;
        return call.finish(nbc_engine);
      }
      const Pending call(nbc_engine, scenario, group);
      const Buffer result = call.trial.call().receive[0];
      meet(group);
      EXPECT_FALSE(nbc_engine.advance(call.task));
      const std::vector early(result.data, result.data + CallHeader::piece_bytes);
      meet(group);
      call.finish(nbc_engine);
      EXPECT_TRUE(std::ranges::equal(early, std::span(result.data, early.size()))) << scenario;
    });
  }
}

TEST(NbcEngine, EachSliceOfALongAllreduceIsReducedOnceByWhoeverComesFirst) {
  for (const int ranks : {3, 7}) {
    run_engines({.ranks = ranks, .heap = common_heap()}, {}, [&](Engine& engine, Bootstrap& group) {
      const auto team = Team::form(engine, group);
      NbcEngine& nbc_engine = *team->nbc_engine();
      for (int first = 0; first < ranks; ++first) {
        const Pending call(nbc_engine, {.collective = Collective::allreduce, .words = 20'011, .in_place = first == 1},
                           group);
        meet(group);
        EXPECT_TRUE(group.rank() != first || nbc_engine.advance(call.task));
        meet(group);
        call.finish(nbc_engine);
      }
      EXPECT_EQ(nbc_engine.slices_reduced(), ranks);
      meet(group);
    });
  }
}

TEST(NbcEngine, LongAllreducesAreRightWhetherOrNotARankWaitsForOthersSlices) {
  for (const int ranks : {3, 4, 9, 18}) {
    std::atomic<std::uint64_t> slices = 0;
    constexpr int calls = 12;
    run_engines({.ranks = ranks, .cma = true, .heap = common_heap()}, {}, [&](Engine& engine, Bootstrap& group) {
      const auto team = Team::form(engine, group);
      NbcEngine& nbc_engine = *team->nbc_engine();
      std::mt19937 random(ranks);
      for (int i = 0; i < calls; ++i) {
        Scenario scenario = Scenario::draw(random, Collective::allreduce, 9000 + random() % 50'000, ranks);
        if (scenario.arithmetic == Arithmetic::affine_maps) scenario.arithmetic = Arithmetic::cancelling_floats;
        const Pending call(nbc_engine, scenario, group);
        while (group.rank() % 2 == 0 && !nbc_engine.advance(call.task)) std::this_thread::yield();
        call.finish(nbc_engine);
      }
      slices += nbc_engine.slices_reduced();
      meet(group);
    });
    EXPECT_EQ(slices, calls * ranks);
  }
}

TEST(NbcEngine, LeavesToTheMpiWhatThatDoesFaster) {
  using enum Collective;
  EXPECT_TRUE(suits_nbc_engine(alltoall, mib, 2));
  EXPECT_TRUE(suits_nbc_engine(alltoall, 64 * kib, 4));
  EXPECT_FALSE(suits_nbc_engine(alltoall, 64 * kib, 8));
  EXPECT_TRUE(suits_nbc_engine(alltoall, 8 * kib, 128));
  EXPECT_TRUE(suits_nbc_engine(allreduce, mib, 16));
  EXPECT_FALSE(suits_nbc_engine(reduce, mib, 16));
  EXPECT_FALSE(suits_nbc_engine(allreduce, mib, 17));
}

TEST(NbcEngine, ARootGetsOnlyAFewCallsAhead) {
  run_engines({.ranks = 2, .heap = common_heap()}, {}, [&](Engine& engine, Bootstrap& group) {
    const auto team = Team::form(engine, group);
    NbcEngine& nbc_engine = *team->nbc_engine();
    std::list<Pending> pending;
    if (group.rank() == 1) meet(group);
    for (int call = 0; call < 40; ++call) pending.emplace_back(nbc_engine, Scenario{Collective::bcast, 100}, group);
    if (group.rank() == 0) {
      EXPECT_TRUE(nbc_engine.advance(pending.front().task));
      EXPECT_FALSE(nbc_engine.advance(pending.back().task));
      meet(group);
    }
    for (const Pending& call : pending) call.finish(nbc_engine);
  });
}

TEST(NbcEngine, ATeamHasNoneWithoutAHeap) {
  run_engines({.ranks = 2}, {}, [&](Engine& engine, Bootstrap& group) {
    const auto team = Team::form(engine, group);
    EXPECT_EQ(team->nbc_engine(), nullptr);
    EXPECT_EQ(team->make_nbc_engine(), nullptr);
  });
}

}  // namespace
}  // namespace tutti::test
