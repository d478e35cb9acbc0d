#include "schedule/catalogue.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "schedule/levels.hpp"
#include "support/verifier.hpp"

namespace tutti {
namespace {

void verify_entry(const CatalogueEntry& entry, int nodes, int root, int variant, int radix = 4,
                  const NetworkShape* shape = nullptr) {
  const auto& [collective, algorithm] = entry;
  if (!algorithm->runs_on(shape)) return;
  const int cells = works_on_a_vector(collective) ? algorithm->slices(nodes) : nodes;
  try {
    verify({collective, nodes, root, cells, variant, algorithm->keeps_order && is_reduction(collective)},
           [&](Position position) {
             position.radix = radix;
             position.shape = shape;
             return entry.algorithm->generate(position);
           });
  } catch (const Error& error) {
    ADD_FAILURE() << name_of(collective) << " by " << algorithm->name << " on " << nodes << " nodes, root " << root
                  << ", variant " << variant << (shape != nullptr ? ", " + shape->print() : "") << ": " << error.what();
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

TEST(Catalogue, SchedulesThatUseAShapeAreRightOnAny) {
  for (const std::string kind : {"torus:", "groups:"}) {
    for (const char* sides : {"2", "7", "2x2", "3x4", "6x1x5", "4x4x4", "5x2x3", "2x2x2x2x3", "19x3"}) {
      const NetworkShape shape = NetworkShape::parse(kind + sides);
      for (const CatalogueEntry& entry : catalogue()) {
        for (int turn = 0; entry.algorithm->uses(&shape) && turn < std::max(shape.nodes(), 12); ++turn)
          verify_entry(entry, shape.nodes(), has_root(entry.collective) ? turn % shape.nodes() : 0, turn, 2 + turn % 7,
                       &shape);
      }
    }
  }
}

/// Calls `take(from, to, cells)` for each send of a schedule that uses the shape.
template <class Take>
void for_each_send(Collective collective, const NetworkShape& shape, int variant, Take take) {
  const NetworkAlgorithm* algorithm = std::ranges::find_if(catalogue(), [&](const CatalogueEntry& entry) {
                                        return entry.collective == collective && entry.algorithm->uses(&shape);
                                      })->algorithm;
  const int cells = works_on_a_vector(collective) ? algorithm->slices(shape.nodes()) : shape.nodes();
  for (int node = 0; node < shape.nodes(); ++node) {
    Schedule schedule = algorithm->generate({node, shape.nodes(), 7, cells, variant, 4, &shape});
    while (const Step* step = schedule.next()) {
      if (step->kind == Step::Kind::send) take(node, step->peer, step->cells.count);
    }
  }
}

TEST(Catalogue, OnATorusOnlyNeighboursTalk) {
  using enum Collective;
  for (const Collective collective : {bcast, reduce, allreduce, allgather, reduce_scatter}) {
    for (int variant = 0; variant < 6; ++variant) {
      for_each_send(collective, NetworkShape::parse("torus:5x4x3"), variant, [](int from, int to, int) {
        const auto apart = [](int one, int other, int side) {
          return std::min(std::abs(one - other), side - std::abs(one - other));
        };
        EXPECT_EQ(apart(from % 5, to % 5, 5) + apart(from / 5 % 4, to / 5 % 4, 4) + apart(from / 20, to / 20, 3), 1);
      });
    }
  }
}

TEST(Catalogue, AsLittleAsCanBeLeavesAGroup) {
  const auto crossing = [](Collective collective) {
    int sum = 0;
    for_each_send(collective, NetworkShape::parse("groups:6x5"), 0,
                  [&](int from, int to, int cells) { sum += from / 6 != to / 6 ? cells : 0; });
    return sum;
  };
  EXPECT_EQ(crossing(Collective::bcast), 4);
  EXPECT_EQ(crossing(Collective::allreduce), 2 * 4 * 30);
  EXPECT_EQ(crossing(Collective::alltoall), 30 * 24);
}

TEST(NetworkShape, IsReadOrRefused) {
  EXPECT_EQ(NetworkShape::parse("torus:4x1x6").print(), "torus:4x6");
  EXPECT_EQ(NetworkShape::parse("groups:12x5").refined().print(), "groups:2x2x3x5");
  EXPECT_EQ(even_sides(NetworkShape::Kind::torus, 256, 3).print(), "torus:8x8x4");
  for (const char* text :
       {"torus", "mesh:4", "torus:", "torus:4x", "torus:x4", "torus:-2x-2", "groups:0", "groups:512x512"})
    EXPECT_THROW(NetworkShape::parse(text), Error) << text;
}

TEST(Catalogue, ANodeMakesItsOwnStepsAloneEvenAmongAMillion) {
  constexpr int nodes = 1'000'003;
  for (const auto& [collective, algorithm] : catalogue()) {
    if (!algorithm->runs_on(nullptr) || algorithm->effort(nodes).messages > 100 || collective == Collective::alltoall)
      continue;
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
    if (!algorithm->runs_on(nullptr)) continue;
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
      if (!works_on_a_vector(entry.collective) || entry.collective == Collective::exscan ||
          !entry.algorithm->runs_on(nullptr))
        continue;
      const int cells = entry.algorithm->slices(static_cast<int>(groups.size()) - 1);
      for (int root = 0; root < (has_root(entry.collective) ? groups.back() : 1); ++root) {
        for (const bool is_long : {false, true}) {
          const Levels levels{entry.collective, groups, entry.algorithm, is_long};
          EXPECT_NO_THROW(verify({entry.collective, groups.back(), root, cells, root % 2},
                                 [&](Position position) { return levels.generate(position); }));
        }
      }
    }
  }
}

}  // namespace
}  // namespace tutti
