// The paths that depend on each rank's buffers and on the kernel: all ranks take them, or none.

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "coll/shm/transfer/cma.hpp"
#include "support/kernel_copies.hpp"
#include "support/ranks.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

using C = Collective;
using namespace std::chrono_literals;

Settings with(const char* name, const char* value) {
  Settings settings;
  settings.set(name, value);
  return settings;
}

void repeat(Engine& engine, Bootstrap& group, const Scenario& scenario, std::uint32_t calls) {
  const auto team = Team::form(engine, group);
  for (Scenario next = scenario; next.seed < calls; ++next.seed) run_and_verify(*team, next, group);
}

TEST(Direct, RacesStagingUnlessItsBlocksAreVeryLong) {
  run_engines({.ranks = 2, .heaps = true}, {}, [](Engine& engine, Bootstrap& group) {
    repeat(engine, group, {C::allreduce, mib / sizeof(int)}, 8 + Team::single_copy_trials);
    EXPECT_EQ(calls_of(engine, C::allreduce, "direct"), Team::single_copy_trials / 2);
    repeat(engine, group, {C::bcast, 4 * mib / sizeof(int)}, 1);
    EXPECT_EQ(calls_of(engine, C::bcast, "direct"), 1);
  });
}

TEST(Direct, IsTheFixedPathForLargeBlocksInTheHeap) {
  run_engines({.ranks = 3, .heaps = true}, with("race", "off"), [](Engine& engine, Bootstrap& group) {
    for (const C collective : all_collectives) {
      if (!has_equal_blocks(collective)) continue;
      repeat(engine, group, {collective, 150'000}, 1);
      repeat(engine, group, {collective, 50}, 1);
      EXPECT_EQ(calls_of(engine, collective, "direct"), 1) << name_of(collective);
    }
  });
}

TEST(Direct, OneRankWithOrdinaryBuffersTakesAllToTheStage) {
  for (const int ranks : {2, 4, 20}) {
    const ThreadNode node({.ranks = ranks, .places = std::vector<Place>(ranks), .heaps = true});
    run_threads(ranks, [&](Bootstrap& group) {
      NodePosition position = node.position(group.rank());
      if (group.rank() == 1) position.peers = std::make_shared<Peers>(Peers{true, false, {}, position.peers->memory});
      Engine engine(with("race", "off"), position, nullptr);
      for (const C collective : all_collectives) {
        repeat(engine, group, {collective, 17'000, 1}, 2);
        if (!has_equal_blocks(collective)) continue;
        EXPECT_EQ(calls_of(engine, collective, "direct"), 0) << name_of(collective);
      }
    });
  }
}

TEST(Direct, ARootWithOrdinaryBuffersStillRunsAhead) {
  const ThreadNode node({.ranks = 2, .heaps = true});
  run_threads(2, [&](Bootstrap& group) {
    NodePosition position = node.position(group.rank());
    if (group.rank() == 0) position.peers = std::make_shared<Peers>(Peers{true, false, {}, position.peers->memory});
    Engine engine(Settings(), position, nullptr);
    const auto team = Team::form(engine, group);
    if (group.rank() != 0) meet(group);
    for (std::uint32_t i = 0; i < 5; ++i)
      run_and_verify(*team, {.collective = C::scatter, .words = 20'000, .seed = i}, group);
    if (group.rank() == 0) meet(group);
  });
}

TEST(Direct, ReadersWithLongerBuffersThanTheRootsMessageGetIt) {
  for (const std::size_t sent : {2, 1000, 20'000}) {
    run_engines({.ranks = 3, .heaps = true, .cma = true}, {}, [&](Engine& engine, Bootstrap& group) {
      const auto team = Team::form(engine, group);
      std::vector<int> values(group.rank() == 0 ? sent : 100'000, group.rank() == 0 ? 7 : -1);
      const Blocks blocks{{reinterpret_cast<std::byte*>(values.data()), values.size() * sizeof(int)}};
      const Result expected = group.rank() == 0 ? Result::ok : Result::underfilled;
      for (int call = 0; call < 10; ++call) EXPECT_EQ(run_call(*team, C::bcast, {blocks, blocks}), expected);
      EXPECT_EQ(std::ranges::count(values, 7), sent);
    });
  }
}

TEST(Cma, OnlyAFewRanksCopyFromOrToARootAtOnce) {
  for (const C collective : {C::scatter, C::gather}) {
    std::atomic<std::size_t> copying = 0;
    std::atomic<std::size_t> copies = 0;
    const KernelCopyHook hook([&] {
      EXPECT_LE(++copying, cma_width);
      std::this_thread::sleep_for(2ms);
      --copying;
      return ++copies > 0;
    });
    run_engines({.ranks = cma_width + 6, .cma = true}, with(name_of(collective).data(), "cma"),
                [&](Engine& engine, Bootstrap& group) {
                  repeat(engine, group, {collective, 100, 9}, 2);
                });
    EXPECT_EQ(copies, 2 * (cma_width + 5));
  }
}

TEST(Cma, ARefusalOnOneRankLaterOnTakesAllToTheStageForGood) {
  for (const C collective : {C::bcast, C::gather, C::scatter, C::allgather, C::alltoall}) {
    static thread_local bool refuses = false;
    const KernelCopyHook hook([] { return !refuses; });
    run_engines({.ranks = 6, .cma = true}, with(name_of(collective).data(), "cma"),
                [&](Engine& engine, Bootstrap& group) {
                  auto team = Team::form(engine, group);
                  for (std::uint32_t call = 0; call < 5; ++call) {
                    refuses = group.rank() == 2 && call == 2;
                    run_and_verify(*team, {.collective = collective, .words = 3000, .seed = call}, group);
                  }
                  team.reset();
                  EXPECT_EQ(calls_of(engine, collective, "cma"), 2);
                  EXPECT_EQ(calls_of(engine, collective, "staged"), 3);
                });
  }
}

TEST(Cma, ATrialEndsThoughOneRankIsDoneLongBeforeTheOthers) {
  run_engines({.ranks = 3, .cma = true}, {}, [](Engine& engine, Bootstrap& group) {
    const auto bytes = [](int from, int to) {
      return from == 0 && to == 1 ? 3 * StagingArea::staging_bytes : 40 * kib;
    };
    std::vector<std::byte> input(4 * StagingArea::staging_bytes, static_cast<std::byte>(group.rank()));
    std::vector<std::byte> output(input.size(), std::byte{9});
    std::vector<Buffer> send = {{input.data(), bytes(group.rank(), 0)}};
    std::vector<Buffer> receive = {{output.data(), bytes(0, group.rank())}};
    for (int peer = 1; peer < 3; ++peer) {
      send.push_back({send.back().data + send.back().bytes, bytes(group.rank(), peer)});
      receive.push_back({receive.back().data + receive.back().bytes, bytes(peer, group.rank())});
    }
    auto team = Team::form(engine, group);
    const Call call{{.list = send.data()}, {.list = receive.data()}};
    for (std::uint32_t trial = 0; trial < Team::single_copy_trials; ++trial)
      EXPECT_EQ(team->run(team->choose(C::alltoallv, 0), {C::alltoallv, 0, call}), Result::ok);
    for (int peer = 0; peer < 3; ++peer) {
      const Buffer& got = receive[peer];
      EXPECT_EQ(std::count(got.data, got.data + got.bytes, static_cast<std::byte>(peer)), got.bytes);
    }
    team.reset();
    EXPECT_EQ(calls_of(engine, C::alltoallv, "staged"), Team::single_copy_trials / 2);
  });
}

TEST(Cma, ATrialIsWeighedAlikeOnTheRootAndOnTheOthers) {
  for (const C collective : {C::bcast, C::gather, C::scatter}) {
    for (int rank = 0; rank < 5; ++rank)
      EXPECT_EQ(Trial({collective, 10'000, 2}, rank, 5).call().longest_block_bytes(5), 10'000 * sizeof(int));
  }
}

TEST(Cma, ByDefaultGetsOnlyItsTrialsWhereItIsSlow) {
  const KernelCopyHook hook([] {
    std::this_thread::sleep_for(100ms);
    return true;
  });
  run_engines({.ranks = 2, .cma = true}, {}, [](Engine& engine, Bootstrap& group) {
    repeat(engine, group, {C::alltoall, 10'000}, 20);
    EXPECT_EQ(calls_of(engine, C::alltoall, "cma"), Team::single_copy_trials / 2);
  });
}

TEST(Delivery, StreamsOnlyAResultThatOverflowsTheCache) {
  static std::atomic<std::size_t> streamed_bytes;
  static constexpr CopyKernels counting{
      .cached = [](std::byte* to, const std::byte* from, std::size_t bytes) { std::memcpy(to, from, bytes); },
      .streaming =
          [](std::byte* to, const std::byte* from, std::size_t bytes) {
            streamed_bytes += bytes;
            std::memcpy(to, from, bytes);
          }};
  const CopyKernels* usual = copy_kernels;
  for (const C collective : {C::allgather, C::alltoall}) {
    for (const std::size_t words : {5000, 20'000}) {
      streamed_bytes = 0;
      const NodeShape shape{.ranks = 2, .places = std::vector<Place>(2, {.cache_bytes = 400'000}), .heaps = true};
      Settings settings = with("stores", "streaming");
      settings.race = false;
      run_engines(shape, settings, [&](Engine& engine, Bootstrap& group) {
        meet(group);
        copy_kernels = &counting;
        repeat(engine, group, {collective, words}, 1);
      });
      // A piece at the end of a block may be too short to stream.
      const double result_bytes = 4.0 * static_cast<double>(words * sizeof(int));
      EXPECT_NEAR(static_cast<double>(streamed_bytes) / result_bytes, words == 5000 ? 0 : 1, words == 5000 ? 0 : 0.03);
    }
  }
  copy_kernels = usual;
}

}  // namespace
}  // namespace tutti::test
