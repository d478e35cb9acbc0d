#include "schedule/catalogue.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "schedule/levels.hpp"
#include "schedule/verifier.hpp"

namespace tutti {
namespace {

void verify_entry(const CatalogueEntry& entry, int nodes, int root, int variant, int radix = 4) {
  const auto& [collective, algorithm] = entry;
  const int cells = works_on_a_vector(collective) ? algorithm->slices(nodes) : nodes;
  try {
    verify({collective, nodes, root, cells, variant, algorithm->keeps_order && is_reduction(collective)},
           [&](Seat seat) {
             seat.radix = radix;
             return entry.algorithm->generate(seat);
           });
  } catch (const Error& error) {
    ADD_FAILURE() << name_of(collective) << " by " << algorithm->name << " on " << nodes << " nodes, root " << root
                  << ", variant " << variant << ": " << error.what();
  }
}

TEST(Catalogue, EveryScheduleIsRightOnUpTo64NodesWithEveryRoot) {
  for (const CatalogueEntry& entry : catalogue()) {
    for (int nodes = 1; nodes <= 64; ++nodes) {
      for (int root = 0; root < (has_root(entry.collective) ? nodes : 1); ++root) {
        for (const int variant : {0, 1}) verify_entry(entry, nodes, root, variant);
      }
    }
  }
}

TEST(Catalogue, KnomialTreesAreRightWithEveryRadix) {
  for (const CatalogueEntry& entry : catalogue()) {
    for (int radix = 2; entry.algorithm->has_radix && radix <= 8; ++radix) {
      for (int nodes = 1; nodes <= 66; ++nodes)
        verify_entry(entry, nodes, has_root(entry.collective) ? nodes / 3 : 0, 0, radix);
    }
  }
}

TEST(Catalogue, EveryScheduleIsRightOnThousandsOfNodes) {
  for (const CatalogueEntry& entry : catalogue()) {
    for (const int nodes : {65, 255, 257, 1001, 4096})
      verify_entry(entry, nodes, has_root(entry.collective) ? nodes / 3 : 0, nodes % 2);
  }
}

TEST(Catalogue, ANodeMakesItsOwnStepsAloneEvenAmongAMillion) {
  constexpr int nodes = 1'000'003;
  for (const auto& [collective, algorithm] : catalogue()) {
    if (algorithm->effort(nodes).messages > 100 || collective == Collective::alltoall) continue;
    const int cells = works_on_a_vector(collective) ? algorithm->slices(nodes) : nodes;
    Schedule schedule = algorithm->generate({.node = 777'777, .nodes = nodes, .cells = cells});
    int steps = 0;
    while (schedule.next() != nullptr) ++steps;
    EXPECT_GT(steps, 0) << algorithm->name;
    EXPECT_LT(steps, 200) << algorithm->name;
  }
}

/// The cells that a node sends, and those that it receives.
std::pair<int, int> traffic_of(Schedule schedule) {
  std::pair<int, int> cells;
  while (const Step* step = schedule.next()) {
    if (step->has_peer()) (step->kind == Step::Kind::send ? cells.first : cells.second) += step->cells.count;
  }
  return cells;
}

TEST(Catalogue, NoLinkCarriesMoreThanTheLoadThatItsScheduleClaims) {
  for (const auto& [collective, algorithm] : catalogue()) {
    for (const int nodes : {2, 3, 4, 7, 8, 13, 32, 45}) {
      const int cells = works_on_a_vector(collective) ? algorithm->slices(nodes) : nodes;
      for (int node = 0; node < nodes; ++node) {
        const auto [sent, received] = traffic_of(algorithm->generate({node, nodes, 0, cells, 0}));
        const auto [sent_next, received_next] = traffic_of(algorithm->generate({node, nodes, 0, cells, 1}));
        EXPECT_LE(std::max(sent + sent_next, received + received_next) / (2.0 * cells),
                  algorithm->effort(nodes).load + 1e-9)
            << name_of(collective) << " by " << algorithm->name << ", node " << node << " of " << nodes;
      }
    }
  }
}

TEST(Levels, AreRightWithEveryOuterScheduleAndRoot) {
  for (const std::vector<int>& groups : {std::vector{0, 2, 3, 4}, {0, 5, 12}, {0, 1, 7, 8, 17, 19}}) {
    for (const CatalogueEntry& entry : catalogue()) {
      if (!works_on_a_vector(entry.collective) || entry.collective == Collective::exscan) continue;
      const int cells = entry.algorithm->slices(static_cast<int>(groups.size()) - 1);
      for (int root = 0; root < (has_root(entry.collective) ? groups.back() : 1); ++root) {
        for (const bool is_long : {false, true}) {
          const Levels levels{entry.collective, groups, entry.algorithm, is_long};
          EXPECT_NO_THROW(verify({entry.collective, groups.back(), root, cells, root % 2},
                                 [&](Seat seat) { return levels.generate(seat); }));
        }
      }
    }
  }
}

}  // namespace
}  // namespace tutti
