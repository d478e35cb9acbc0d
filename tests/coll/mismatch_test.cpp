#include <gmock/gmock.h>

#include <set>

#include "coll/select/algorithms.hpp"
#include "support/ranks.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

/// The last rank differs in one of the three, and has a result that needs the first rank's data.
TEST(Mismatch, NoAlgorithmTakesDataFromAnotherCall) {
  constexpr int ranks = 3;
  for (const auto& [collective, algorithm] : algorithm_table()) {
    Settings settings;
    settings.set(name_of(collective), algorithm->name);
    run_engines({.ranks = ranks, .heaps = true, .cma = true}, settings,
                [&, usual = collective](Engine& engine, Bootstrap& group) {
                  const auto team = Team::form(engine, group);
                  const bool is_odd = group.rank() == ranks - 1;
                  const int root = flows(usual, 0, 0, ranks - 1) ? 0 : ranks - 1;
                  const Trial trial({.collective = usual, .words = 100, .root = root}, group.rank(), ranks);
                  Call other = trial.call();
                  ++other.op;
                  other.root = 1;
                  const Collective claimed = has_root(usual) || is_reduction(usual) ? usual : Collective::scan;
                  const Fingerprint fingerprint =
                      is_odd ? Fingerprint(claimed, other) : Fingerprint(usual, trial.call());
                  try {
                    team->run(team->choose(usual, trial.block_bytes()), {usual, trial.block_bytes(), trial.call()},
                              fingerprint);
                    EXPECT_FALSE(is_odd) << name_of(usual);
                  } catch (const Mismatch& error) {
                    EXPECT_THAT(error.what(), testing::HasSubstr("rank 2 called"));
                  }
                  meet(group);
                  run_and_verify(*team, {.collective = Collective::allreduce, .words = 5000}, group);
                  meet(group);
                });
  }
}

TEST(Mismatch, CollectivesNeverShareATagAndRootsOrOperatorsOnlyWhereTagsAreFew) {
  std::set<std::uint32_t> of_collectives;
  for (const Collective collective : all_collectives)
    of_collectives.insert(Fingerprint(collective, {.root = 5, .op = 3}).hash(32));
  EXPECT_EQ(of_collectives.size(), collective_count);

  std::set<std::uint32_t> of_reductions;
  for (int root = 0; root < 100; ++root) {
    for (std::uint8_t op = 0; op <= operator_count; ++op)
      of_reductions.insert(Fingerprint(Collective::reduce, {.root = root, .op = op}).hash(1 << 16));
  }
  EXPECT_EQ(of_reductions.size(), 100 * (operator_count + 1));
}

}  // namespace
}  // namespace tutti::test
