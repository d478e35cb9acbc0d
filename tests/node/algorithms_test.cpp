// Every entry of the algorithm table, so a new one is tested without a word here.

#include "team/algorithms.hpp"

#include <gtest/gtest.h>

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

/// Runs the sizes that the algorithm takes, and checks that it was the one to run.
void exercise(const TableEntry& entry, Engine& engine, Bootstrap& group, const std::vector<std::size_t>& sizes) {
  const std::size_t most_words = entry.algorithm->max_bytes(group.size()) / sizeof(std::uint32_t);
  std::mt19937 random(group.size());
  auto team = Team::form(engine, group);
  for (const std::size_t words : sizes) {
    run_and_verify(*team, Scenario::draw(random, entry.collective, std::min(words, most_words), group.size()), group);
  }
  team.reset();
  EXPECT_EQ(engine.calls()[&entry - algorithm_table().data()], sizes.size()) << entry.algorithm->name;
}

void exercise_all_on_threads(int ranks, std::string_view chunk, const std::vector<std::size_t>& sizes) {
  for (const TableEntry& entry : algorithm_table()) {
    run_engines(ranks, forcing(entry, chunk),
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
  constexpr std::size_t stage_words = Ring::stage_bytes / sizeof(std::uint32_t);
  exercise_all_on_threads(2, "auto", {3000, stage_words + stage_words / 4 + 1, 20001});
  exercise_all_on_threads(3, "128K", {stage_words / 2 + 3, stage_words / 2});
}

TEST(Algorithms, AreRightWhenAMessageGoesRoundTheSlots) {
  exercise_all_on_threads(3, "64", {Ring::later_slots * 16 * 2 + 5});
}

TEST(Algorithms, AreRightInSeparateProcesses) {
  for (const int ranks : {2, 5}) {
    run_processes(ranks, [](Bootstrap& group) {
      for (const TableEntry& entry : algorithm_table()) {
        const Settings settings = forcing(entry, "auto");
        Engine engine(settings, join_node(group, settings), nullptr);
        exercise(entry, engine, group, {1, 100, 100, 3001, 40000});
      }
    });
  }
}

TEST(Algorithms, BarriersLetNobodyLeaveBeforeAllHaveCome) {
  for (const TableEntry& entry : algorithm_table()) {
    if (entry.collective != Collective::barrier) continue;
    for (const int ranks : {2, 3, 7, 8, 17}) {
      std::atomic<int> arrivals = 0;
      run_engines(ranks, forcing(entry, "auto"), [&](Engine& engine, Bootstrap& group) {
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
