#include "gpu/schedule.hpp"

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "base/error.hpp"
#include "gpu/machines.hpp"
#include "support/verifier.hpp"

namespace tutti::gpu_test {
namespace {

using namespace gpu;
using enum Collective;

constexpr std::array collectives = {allreduce, reduce_scatter, allgather, bcast, alltoall};

Wiring wiring_of(const GpuMachine& machine, const std::vector<int>& gpu_of_rank) {
  Wiring wiring{static_cast<int>(gpu_of_rank.size())};
  for (int from = 0; from < wiring.ranks; ++from) {
    for (int to = 0; to < wiring.ranks; ++to) {
      const bool is_same = gpu_of_rank[from] == gpu_of_rank[to];
      wiring.links[from][to] = is_same ? Link::same : machine.link(gpu_of_rank[from], gpu_of_rank[to]);
    }
  }
  return wiring;
}

std::vector<int> in_order(int gpus) {
  std::vector<int> all(gpus);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// The steps one after the other, with a kernel's loads and stores as messages. Input and output are one, as in place,
/// except in an alltoall. The verifier's `extra` row stands for a kernel's registers, and for the carry.
tutti::Schedule as_schedule(std::vector<gpu::Step> steps, Collective collective, int node) {
  const auto cells_of = [&](const Location& location) {
    const bool is_apart = collective == alltoall && location.store == Store::output;
    return Cells{location.cell, 1, location.store == Store::carry ? Area::extra : is_apart ? Area::spare : Area::data};
  };
  for (const gpu::Step& step : steps) {
    const Cells total{step.from[0].cell, 1, Area::extra};
    for (const Location& location : step.from) {
      const bool is_first = &location == step.from.data();
      const Cells landing = is_first ? total : total.in(Area::spare);
      if (node == location.rank && node != step.worker) co_yield tutti::Step::send(step.worker, cells_of(location));
      if (node == step.worker)
        co_yield location.rank == node ? tutti::Step::copy(landing, cells_of(location))
                                       : tutti::Step::receive(location.rank, landing);
      co_yield tutti::Step::wait();
      if (node == step.worker && !is_first) co_yield tutti::Step::reduce(total, false);
    }
    for (const Location& location : step.to) {
      if (location.store == Store::carry) continue;
      if (node == location.rank && node != step.worker) co_yield tutti::Step::receive(step.worker, cells_of(location));
      if (node == step.worker)
        co_yield location.rank == node ? tutti::Step::copy(cells_of(location), total)
                                       : tutti::Step::send(location.rank, total);
      co_yield tutti::Step::wait();
    }
  }
}

/// The steps of a phase run at once, so they must do in either order.
void verify(const gpu::Schedule& schedule, Collective collective, int ranks, int root) {
  std::vector<gpu::Step> steps = schedule.steps;
  for (int order = 0; order < 2; ++order) {
    std::ranges::reverse(steps);
    std::ranges::stable_sort(steps, {}, &gpu::Step::phase);
    tutti::verify({collective, ranks, root, schedule.cells, 0, is_reduction(collective)},
                  [&](Position position) { return as_schedule(steps, collective, position.node); });
  }
}

void verify_all(const Wiring& wiring, bool must_be_possible) {
  for (const Collective collective : collectives) {
    for (int root = 0; root < (collective == bcast ? wiring.ranks : 1); ++root) {
      const gpu::Schedule schedule(collective, wiring, root);
      EXPECT_TRUE(schedule.is_possible || !must_be_possible) << name_of(collective);
      EXPECT_NO_THROW(verify(schedule, collective, wiring.ranks, root)) << name_of(collective) << " from " << root;
    }
  }
}

TEST(Schedules, PassTheVerifierOnEveryMachineWithSumsInRankOrder) {
  for (const std::string_view name : {"cube", "switch", "triangles", "pairs"}) {
    SCOPED_TRACE(name);
    verify_all(wiring_of(gpu_machine(name), in_order(gpu_machine(name).gpus)), true);
  }
}

TEST(Schedules, PassItWhereverRanksRun) {
  std::mt19937 random(1);
  for (int round = 0; round < 120; ++round) {
    const GpuMachine& machine = gpu_machines[round % gpu_machines.size()];
    std::vector<int> gpus(2 + random() % (most_ranks - 1));
    for (int& gpu : gpus) gpu = static_cast<int>(random() % machine.gpus);
    if (round % 5 < 3) std::ranges::sort(gpus);
    verify_all(wiring_of(machine, gpus), machine.name != "cube" && machine.name != "apart");
  }
}

TEST(Schedules, FailItWithAStepMissingOrEarly) {
  const gpu::Schedule whole(allreduce, wiring_of(gpu_machine("cube"), in_order(8)), 0);
  for (std::size_t index = 0; index < whole.steps.size(); ++index) {
    gpu::Schedule broken = whole;
    if (broken.steps[index].phase-- > 0) {
      EXPECT_THROW(verify(broken, allreduce, 8, 0), Error);
    }
    broken.steps.erase(broken.steps.begin() + index);
    EXPECT_THROW(verify(broken, allreduce, 8, 0), Error);
  }
}

TEST(Schedules, AreImpossibleBetweenGpusThatCannotReachEachOther) {
  for (const Collective collective : collectives)
    EXPECT_FALSE(gpu::Schedule(collective, wiring_of(gpu_machine("apart"), {0, 1}), 0).is_possible);
}

TEST(Schedules, GiveEveryGpuAnEqualShareOfAReduction) {
  for (const std::string_view name : {"cube", "switch", "triangles"}) {
    const int gpus = gpu_machine(name).gpus;
    for (const Collective collective : {allreduce, reduce_scatter}) {
      std::vector<int> inputs(gpus);
      for (const gpu::Step& step : gpu::Schedule(collective, wiring_of(gpu_machine(name), in_order(gpus)), 0).steps)
        inputs[step.worker] += static_cast<int>(std::ranges::count(step.from, Store::input, &Location::store));
      EXPECT_EQ(inputs, std::vector(gpus, inputs[0])) << name << ' ' << name_of(collective);
    }
  }
}

/// What each cable carries, per byte of a rank's longer buffer.
using Loads = std::map<std::string, double>;

Loads loads_of(const GpuMachine& machine, Collective collective) {
  const gpu::Schedule schedule(collective, wiring_of(machine, in_order(machine.gpus)), 0);
  Loads loads;
  const auto carry = [&](int from, int to) {
    for (const std::string& cable : from != to ? machine.route(from, to) : std::vector<std::string>())
      loads[cable] += 1.0 / schedule.cells;
  };
  for (const gpu::Step& step : schedule.steps) {
    for (const Location& location : step.from) carry(location.rank, step.worker);
    for (const Location& location : step.to) carry(step.worker, location.rank);
  }
  return loads;
}

/// On each cable of one ring. An alltoall's blocks are passed on until they arrive.
double ring_load(Collective collective, int gpus) {
  const double share = 1 - 1.0 / gpus;
  return collective == bcast       ? 1
         : collective == allreduce ? 2 * share
         : collective == alltoall  ? gpus * share / 2
                                   : share;
}

// It prints the table of docs/gpu.md, and with each row the load of every cable.
TEST(Schedules, LoadTheirBusiestLinkAsLittleAsARingOrLess) {
  for (const std::string_view name : {"cube", "switch", "triangles"}) {
    const GpuMachine& machine = gpu_machine(name);
    for (const Collective collective : collectives) {
      const Loads loads = loads_of(machine, collective);
      const double busiest = std::ranges::max_element(loads, {}, &Loads::value_type::second)->second;
      const double ring = ring_load(collective, machine.gpus);
      std::printf("%-8s %-15s busiest link %.2f, of a ring %.2f\n   ", name.data(), name_of(collective).data(), busiest,
                  ring);
      for (const auto& [cable, load] : loads) std::printf(" %s: %.2f,", cable.c_str(), load);
      std::printf("\n");
      // Rank order has all partial sums cross between the switches one way.
      EXPECT_LE(busiest, name == "triangles" && collective == reduce_scatter ? 1 + 1e-9 : ring + 1e-9)
          << name << ' ' << name_of(collective);
      if (name == "cube") {
        EXPECT_LT(busiest, ring / 2.5) << name_of(collective);
      }
    }
  }
}

}  // namespace
}  // namespace tutti::gpu_test
