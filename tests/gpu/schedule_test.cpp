#include "gpu/schedule.hpp"

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "base/error.hpp"
#include "gpu/machines.hpp"
#include "schedule/verifier.hpp"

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

/// The legs one after the other, with a kernel's loads and stores as messages. Input and output are one, as in place,
/// except in an alltoall. The verifier's `extra` row stands for a kernel's registers, and for the carry.
Schedule as_schedule(std::vector<Leg> legs, Collective collective, int node) {
  const auto cells_of = [&](const Spot& spot) {
    const bool is_apart = collective == alltoall && spot.store == Store::output;
    return Cells{spot.cell, 1, spot.store == Store::carry ? Area::extra : is_apart ? Area::spare : Area::data};
  };
  for (const Leg& leg : legs) {
    const Cells total{leg.from[0].cell, 1, Area::extra};
    for (const Spot& spot : leg.from) {
      const bool is_first = &spot == leg.from.data();
      const Cells landing = is_first ? total : total.in(Area::spare);
      if (node == spot.rank && node != leg.worker) co_yield Step::send(leg.worker, cells_of(spot));
      if (node == leg.worker)
        co_yield spot.rank == node ? Step::copy(landing, cells_of(spot)) : Step::receive(spot.rank, landing);
      co_yield Step::wait();
      if (node == leg.worker && !is_first) co_yield Step::fold(total, false);
    }
    for (const Spot& spot : leg.to) {
      if (spot.store == Store::carry) continue;
      if (node == spot.rank && node != leg.worker) co_yield Step::receive(leg.worker, cells_of(spot));
      if (node == leg.worker)
        co_yield spot.rank == node ? Step::copy(cells_of(spot), total) : Step::send(spot.rank, total);
      co_yield Step::wait();
    }
  }
}

/// The legs of a phase run at once, so they must do in either order.
void verify(const Itinerary& itinerary, Collective collective, int ranks, int root) {
  std::vector<Leg> legs = itinerary.legs;
  for (int order = 0; order < 2; ++order) {
    std::ranges::reverse(legs);
    std::ranges::stable_sort(legs, {}, &Leg::phase);
    tutti::verify({collective, ranks, root, itinerary.cells, 0, is_reduction(collective)},
                  [&](Seat seat) { return as_schedule(legs, collective, seat.node); });
  }
}

void verify_all(const Wiring& wiring, bool must_be_possible) {
  for (const Collective collective : collectives) {
    for (int root = 0; root < (collective == bcast ? wiring.ranks : 1); ++root) {
      const Itinerary itinerary(collective, wiring, root);
      EXPECT_TRUE(itinerary.is_possible || !must_be_possible) << name_of(collective);
      EXPECT_NO_THROW(verify(itinerary, collective, wiring.ranks, root)) << name_of(collective) << " from " << root;
    }
  }
}

TEST(Itineraries, PassTheVerifierOnEveryMachineWithSumsInRankOrder) {
  for (const std::string_view name : {"cube", "switch", "sockets", "pairs"}) {
    SCOPED_TRACE(name);
    verify_all(wiring_of(gpu_machine(name), in_order(gpu_machine(name).gpus)), true);
  }
}

TEST(Itineraries, PassItWhereverRanksRun) {
  std::mt19937 random(1);
  for (int round = 0; round < 120; ++round) {
    const GpuMachine& machine = gpu_machines[round % gpu_machines.size()];
    std::vector<int> gpus(2 + random() % (most_ranks - 1));
    for (int& gpu : gpus) gpu = static_cast<int>(random() % machine.gpus);
    if (round % 5 < 3) std::ranges::sort(gpus);
    verify_all(wiring_of(machine, gpus), machine.name != "cube" && machine.name != "apart");
  }
}

TEST(Itineraries, FailItWithALegMissingOrEarly) {
  const Itinerary whole(allreduce, wiring_of(gpu_machine("cube"), in_order(8)), 0);
  for (std::size_t index = 0; index < whole.legs.size(); ++index) {
    Itinerary broken = whole;
    if (broken.legs[index].phase-- > 0) {
      EXPECT_THROW(verify(broken, allreduce, 8, 0), Error);
    }
    broken.legs.erase(broken.legs.begin() + index);
    EXPECT_THROW(verify(broken, allreduce, 8, 0), Error);
  }
}

TEST(Itineraries, AreImpossibleBetweenGpusThatCannotReachEachOther) {
  for (const Collective collective : collectives)
    EXPECT_FALSE(Itinerary(collective, wiring_of(gpu_machine("apart"), {0, 1}), 0).is_possible);
}

TEST(Itineraries, GiveEveryGpuAnEqualShareOfAReduction) {
  for (const std::string_view name : {"cube", "switch", "sockets"}) {
    const int gpus = gpu_machine(name).gpus;
    for (const Collective collective : {allreduce, reduce_scatter}) {
      std::vector<int> inputs(gpus);
      for (const Leg& leg : Itinerary(collective, wiring_of(gpu_machine(name), in_order(gpus)), 0).legs)
        inputs[leg.worker] += static_cast<int>(std::ranges::count(leg.from, Store::input, &Spot::store));
      EXPECT_EQ(inputs, std::vector(gpus, inputs[0])) << name << ' ' << name_of(collective);
    }
  }
}

/// What each cable carries, per byte of a rank's longer buffer.
using Loads = std::map<std::string, double>;

Loads loads_of(const GpuMachine& machine, Collective collective) {
  const Itinerary itinerary(collective, wiring_of(machine, in_order(machine.gpus)), 0);
  Loads loads;
  const auto carry = [&](int from, int to) {
    for (const std::string& cable : from != to ? machine.route(from, to) : std::vector<std::string>())
      loads[cable] += 1.0 / itinerary.cells;
  };
  for (const Leg& leg : itinerary.legs) {
    for (const Spot& spot : leg.from) carry(spot.rank, leg.worker);
    for (const Spot& spot : leg.to) carry(leg.worker, spot.rank);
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
TEST(Itineraries, LoadTheirBusiestLinkAsLittleAsARingOrLess) {
  for (const std::string_view name : {"cube", "switch", "sockets"}) {
    const GpuMachine& machine = gpu_machine(name);
    for (const Collective collective : collectives) {
      const Loads loads = loads_of(machine, collective);
      const double busiest = std::ranges::max_element(loads, {}, &Loads::value_type::second)->second;
      const double ring = ring_load(collective, machine.gpus);
      std::printf("%-8s %-15s busiest link %.2f, of a ring %.2f\n   ", name.data(), name_of(collective).data(), busiest,
                  ring);
      for (const auto& [cable, load] : loads) std::printf(" %s: %.2f,", cable.c_str(), load);
      std::printf("\n");
      // Rank order has all partial sums cross between the sockets one way.
      EXPECT_LE(busiest, name == "sockets" && collective == reduce_scatter ? 1 + 1e-9 : ring + 1e-9)
          << name << ' ' << name_of(collective);
      if (name == "cube") {
        EXPECT_LT(busiest, ring / 2.5) << name_of(collective);
      }
    }
  }
}

}  // namespace
}  // namespace tutti::gpu_test
