// Every entry of the algorithm table, so a new one is tested without a word here.

#include "coll/select/algorithms.hpp"

#include <gtest/gtest.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>

#include "support/ranks.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

Settings forcing(const TableEntry& entry, std::string_view chunk) {
  Settings settings;
  settings.set(name_of(entry.collective), entry.algorithm->name);
  settings.set("chunk", chunk);
  return settings;
}

/// Runs the sizes that the algorithm takes, and checks that it was the one to run. One that may decline gets calls that
/// suit it first, and then any.
void exercise(const TableEntry& entry, Engine& engine, Bootstrap& group, const std::vector<std::size_t>& sizes) {
  const std::size_t most_words = entry.algorithm->max_bytes(group.size()) / sizeof(std::uint32_t);
  const Traits traits = entry.algorithm->traits;
  std::mt19937 random(group.size());
  const auto run_sizes = [&](bool suitable) {
    const auto team = Team::form(engine, group);
    for (const std::size_t words : sizes) {
      Scenario scenario = Scenario::draw(random, entry.collective, std::min(words, most_words), group.size());
      if (suitable && traits.needs != Needs::nothing) scenario.gaps = scenario.in_place = false;
      if (suitable && traits.regroups) scenario.arithmetic = Arithmetic::wrapping_sum;
      run_and_verify(*team, scenario, group);
    }
  };
  run_sizes(true);
  if (group.size() > 1) {
    EXPECT_EQ(calls_of(engine, entry.collective, entry.algorithm->name), sizes.size()) << entry.algorithm->name;
  }
  if (traits.may_decline()) run_sizes(false);
}

void exercise_all_on_threads(int ranks, std::string_view chunk, const std::vector<std::size_t>& sizes) {
  const NodeShape shape{ranks, scattered_places(ranks, ranks), true, true};
  for (const TableEntry& entry : algorithm_table()) {
    run_engines(shape, forcing(entry, chunk),
                [&](Engine& engine, Bootstrap& group) { exercise(entry, engine, group, sizes); });
  }
}

class EveryAlgorithm : public ::testing::TestWithParam<int> {};

TEST_P(EveryAlgorithm, IsRightOverManySmallSteps) {
  const bool large = GetParam() > 17;
  exercise_all_on_threads(
      GetParam(), "256",
      large ? std::vector<std::size_t>{1, 5, 70} : std::vector<std::size_t>{1, 2, 7, 8, 9, 63, 64, 65, 130, 531});
}

INSTANTIATE_TEST_SUITE_P(UpTo17Ranks, EveryAlgorithm, ::testing::Range(1, 18), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(ManyRanks, EveryAlgorithm, ::testing::Values(64), ::testing::PrintToStringParamName());

TEST(Algorithms, AreRightWhenAMessageGoesRoundTheStage) {
  constexpr std::size_t stage_words = StagingArea::staging_bytes / sizeof(std::uint32_t);
  exercise_all_on_threads(2, "auto", {3000, stage_words + stage_words / 4 + 1, 20001});
  exercise_all_on_threads(3, "128K", {stage_words / 2 + 3, stage_words / 2});
}

TEST(Algorithms, AreRightWhenAMessageGoesRoundTheSlots) {
  exercise_all_on_threads(3, "64", {std::size(LargeSlots().later) * 16 * 2 + 5});
}

TEST(Algorithms, AreRightInSeparateProcesses) {
  for (const int ranks : {2, 5}) {
    run_processes(ranks, [](Bootstrap& group) {
      const Segment heap = Segment::create(64 * mib);
      const NodePosition position = join_node(group, Settings(), offer_as_heap(heap));
      // A sandbox may forbid it. The parent has this variable at the same address, and is no child of this process.
      static char byte = 0;
      const iovec place{&byte, 1};
      const bool kernel_allows_cma = process_vm_readv(getppid(), &place, 1, &place, 1, 0) == 1;
      EXPECT_EQ(position.peers->has_cma, kernel_allows_cma);
      for (const TableEntry& entry : algorithm_table()) {
        if (entry.algorithm->traits.needs == Needs::cma && !kernel_allows_cma) continue;
        std::pmr::monotonic_buffer_resource memory(heap.data(), heap.bytes(), std::pmr::null_memory_resource());
        std::pmr::set_default_resource(&memory);
        // Each engine starts with the same segments.
        meet(group);
        Engine engine(forcing(entry, "auto"), position, nullptr);
        exercise(entry, engine, group, {1, 100, 100, 3001, 40000});
      }
    });
  }
}

TEST(Algorithms, ATreeKeepsTheRankOrderOfAnOperatorThatDoesNotCommute) {
  for (const Collective collective : {Collective::reduce, Collective::allreduce}) {
    const TableEntry& entry = find_algorithm(collective, "tree");
    run_engines({21, scattered_places(21, 2)}, forcing(entry, "64"), [&](Engine& engine, Bootstrap& group) {
      auto team = Team::form(engine, group);
      for (int root = 0; root < 21; ++root) {
        run_and_verify(*team, {collective, 40, root, root % 2 == 0, root % 3 == 0, Arithmetic::affine_maps}, group);
      }
      team.reset();
      EXPECT_EQ(calls_of(engine, collective, "tree"), 21);
    });
  }
}

TEST(Algorithms, BarriersLetNobodyLeaveBeforeAllHaveCome) {
  for (const TableEntry& entry : algorithm_table()) {
    if (entry.collective != Collective::barrier) continue;
    for (const int ranks : {2, 3, 7, 8, 17}) {
      std::atomic<int> arrivals = 0;
      run_engines({ranks, scattered_places(ranks, 1)}, forcing(entry, "auto"), [&](Engine& engine, Bootstrap& group) {
        const auto team = Team::form(engine, group);
        for (int round = 1; round <= 100; ++round) {
          ++arrivals;
          run_and_verify(*team, {}, group);
          EXPECT_GE(arrivals, round * ranks) << entry.algorithm->name;
        }
      });
    }
  }
}

}  // namespace
}  // namespace tutti::test
