// Counts what the default algorithms do on machines that are not at hand. It prints the figures that the docs quote.

#include <gtest/gtest.h>

#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <numeric>

#include "support/ranks.hpp"
#include "support/scenario.hpp"

namespace tutti::test {
namespace {

using C = Collective;
/// What each rank has done with each other's segment.
using Contacts = std::vector<std::vector<Channel::Contact>>;

enum class Placement : std::uint8_t { block, round_robin, shuffled };

/// Sockets of L3 groups, and how many ranks run in each group.
using Occupancy = std::vector<std::vector<int>>;

const Occupancy even(2, std::vector<int>(8, 8));
const Occupancy uneven = {{8, 8, 3, 1, 0, 5, 8, 2}, {1, 0, 0, 0, 0, 0, 0, 0}, {7, 6, 8, 8, 8, 4, 0, 1}};

/// Unbound ranks come last.
std::vector<Place> place(const Occupancy& sockets, Placement placement, int unbound = 0) {
  const std::size_t groups = sockets.front().size();
  std::vector<std::size_t> cores;
  for (std::size_t group = 0; group < sockets.size() * groups; ++group) {
    for (int core = 0; core < sockets[group / groups][group % groups]; ++core) cores.push_back(8 * group + core);
  }
  if (placement == Placement::round_robin) {
    std::ranges::sort(cores, {}, [&](std::size_t core) { return std::tuple(core % 8, core / 8 % groups, core); });
  }
  if (placement == Placement::shuffled) std::ranges::shuffle(cores, std::mt19937(cores.size()));
  std::vector<CpuSet> cpus(cores.size());
  for (std::size_t rank = 0; rank < cores.size(); ++rank) cpus[rank].set(cores[rank]);
  cpus.insert(cpus.end(), unbound, CpuSet().set());
  const std::string machine =
      "pack:" + std::to_string(sockets.size()) + " [numa] l3:" + std::to_string(groups) + " core:8 pu:1";
  return place_ranks(read_machine(machine), cpus);
}

/// Enough calls that every slot is used again, which makes senders look at their readers.
Contacts run(const std::vector<Place>& places, const Scenario& scenario, int calls, const Settings& settings = {}) {
  Contacts contacts(places.size());
  run_engines({.ranks = static_cast<int>(places.size()), .places = places}, settings,
              [&](Engine& engine, Bootstrap& group) {
                const auto team = Team::form(engine, group);
                for (int call = 0; call < calls; ++call) run_and_verify(*team, scenario, group);
                for (int peer = 0; peer < group.size(); ++peer)
                  contacts[group.rank()].push_back(team->context().channel.contact(peer));
              });
  return contacts;
}

/// The most ranks of one domain that read from outside it.
int most_crossings(const std::vector<Place>& places, const Contacts& contacts) {
  std::map<std::pair<int, int>, int> entering;
  for (std::size_t reader = 0; reader < places.size(); ++reader) {
    for (std::size_t source = 0; source < places.size(); ++source) {
      for (int level = 0; level < 3 && contacts[reader][source].read; ++level) {
        const int domain = places[reader].domains[level];
        entering[{level, domain}] += domain != places[source].domains[level];
      }
    }
  }
  int most = 0;
  for (const auto& [domain, readers] : entering) most = std::max(most, readers);
  return most;
}

int most_watched(const Contacts& contacts) {
  std::ptrdiff_t most = 0;
  for (const auto& peers : contacts) most = std::max(most, std::ranges::count(peers, true, &Channel::Contact::watched));
  return static_cast<int>(most);
}

TEST(ManyCore, ABcastsPayloadEntersEachDomainOnce) {
  for (const Placement placement : {Placement::block, Placement::round_robin, Placement::shuffled}) {
    for (const auto& places : {place(even, placement), place(uneven, placement), place(uneven, placement, 3)}) {
      const int ranks = static_cast<int>(places.size());
      for (const int root : {0, ranks / 3, ranks - 1}) {
        const Scenario bcast{.collective = C::bcast, .words = root == 0 ? 2U : 5000U, .root = root};
        EXPECT_EQ(most_crossings(places, run(places, bcast, 1)), 1) << ranks << " ranks, root " << root;
      }
    }
  }
}

TEST(ManyCore, AFlatBcastsPayloadEntersADomainOncePerRank) {
  Settings flat;
  flat.set("bcast", "staged");
  const std::vector<Place> places = place(even, Placement::block);
  EXPECT_EQ(most_crossings(places, run(places, {.collective = C::bcast, .words = 2}, 1, flat)), 64);
}

TEST(ManyCore, TheFlagsThatARankWatchesGrowWithLogP) {
  const std::vector<Scenario> scenarios = {{C::barrier},      {C::bcast, 2, 5},     {C::reduce, 2, 5},
                                           {C::allreduce, 2}, {C::allreduce, 1100}, {C::alltoall, 1}};
  const auto count = [&](const char* title, const Occupancy& sockets, std::initializer_list<Placement> placements) {
    const std::size_t ranks = place(sockets, Placement::block).size();
    std::printf("%-7s %3zu ranks:", title, ranks);
    for (const Scenario& scenario : scenarios) {
      int most = 0;
      for (const Placement placement : placements) {
        most = std::max(most, most_watched(run(place(sockets, placement), scenario, TeamSegment::first_slots + 2)));
      }
      std::printf("  %s %zu B %d", name_of(scenario.collective).data(), 4 * scenario.words, most);
      EXPECT_LE(most, 4 * std::bit_width(ranks - 1)) << scenario;
    }
    std::printf("\n");
  };
  count("even", even, {Placement::block, Placement::round_robin, Placement::shuffled});
  count("uneven", uneven, {Placement::block, Placement::round_robin, Placement::shuffled});
  count("smaller", Occupancy(2, std::vector<int>(2, 8)), {Placement::shuffled});
  count("smaller", Occupancy(2, std::vector<int>(4, 8)), {Placement::shuffled});
  count("larger", Occupancy(4, std::vector<int>(8, 8)), {Placement::shuffled});
}

TEST(ManyCore, NoDefaultHasAllRanksWatchAllRanks) {
  const std::vector<Place> places = place(even, Placement::shuffled);
  for (const C collective : all_collectives) {
    const Contacts contacts = run(places, {.collective = collective, .words = 20, .root = 7}, 2);
    std::ptrdiff_t watched = 0;
    for (const auto& peers : contacts) watched += std::ranges::count(peers, true, &Channel::Contact::watched);
    EXPECT_LE(watched, (collective == C::scan || collective == C::exscan ? 2 * 7 : 3) * 128) << name_of(collective);
  }
}

thread_local std::size_t moved_bytes = 0;
thread_local ReduceKernel counted_kernel = nullptr;

void counted_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  moved_bytes += bytes;
  std::memmove(to, from, bytes);
}

void counted_reduction(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements) {
  moved_bytes += input_count * elements * sizeof(std::uint32_t);
  counted_kernel(out, inputs, input_count, elements);
}

struct Counted {
  std::size_t flags = 0;
  std::size_t barriers = 0;
  std::size_t bytes = 0;      ///< copied or reduced
  std::size_t own_bytes = 0;  ///< of its input and output
};

Counted count_call(Team& team, const Scenario& scenario, bool is_blocking, Bootstrap& group) {
  const Trial trial(scenario, group.rank(), group.size());
  Call call = trial.call();
  if (call.reduction.kernel != nullptr) counted_kernel = std::exchange(call.reduction.kernel, counted_reduction);
  Counted counted{.own_bytes = call.send.total_bytes(group.size()) + call.receive.total_bytes(group.size())};
  moved_bytes = 0;
  if (is_blocking) {
    const std::uint64_t earlier_barriers = team.context().barrier.passes();
    const std::size_t bytes = trial.block_bytes();
    EXPECT_EQ(team.run(team.choose(scenario.collective, bytes), {scenario.collective, bytes, call}), Result::ok);
    counted.barriers = team.context().barrier.passes() - earlier_barriers;
    for (const int peer : team.context().channel.others())
      counted.flags += static_cast<std::size_t>(team.context().channel.contact(peer).watched);
  } else {
    NbcTask task;
    task.describe(scenario.collective, call, group.rank(), group.size());
    team.nbc_engine()->start(task);
    meet(group);
    EXPECT_TRUE(team.nbc_engine()->advance(task));
    counted.flags = team.nbc_engine()->polled_flags();
  }
  counted.bytes = moved_bytes;
  EXPECT_TRUE(trial.verify());
  return counted;
}

/// The nonblocking forms that are made of messages have one for each block that is not empty.
TEST(ManyCore, NoCollectivesWorkGrowsFasterThanItsDataTimesLogP) {
  static constexpr CopyKernels counting{counted_copy, counted_copy};
  constexpr std::size_t words = 64;
  const CopyKernels* usual = copy_kernels;
  for (const auto& [sockets, groups] : {std::pair(2, 2), {2, 8}, {4, 12}}) {
    const std::vector<Place> places = place(Occupancy(sockets, std::vector<int>(groups, 8)), Placement::shuffled);
    const int ranks = static_cast<int>(places.size());
    std::map<std::string, Counted> most;
    std::mutex mutex;
    run_engines({.ranks = ranks, .places = places, .heap = common_heap()}, {}, [&](Engine& engine, Bootstrap& group) {
      meet(group);
      copy_kernels = &counting;
      for (const C collective : all_collectives) {
        const auto team = Team::form(engine, group);
        for (const bool is_blocking : {true, false}) {
          if (!is_blocking && !has_common_size(collective)) continue;
          const Counted own = count_call(*team, {collective, words, 7}, is_blocking, group);
          const std::scoped_lock lock(mutex);
          Counted& all = most[(is_blocking ? "" : "i") + std::string(name_of(collective))];
          all = {std::max(all.flags, own.flags), std::max(all.barriers, own.barriers), std::max(all.bytes, own.bytes),
                 std::max(all.own_bytes, own.own_bytes)};
        }
        meet(group);
      }
    });
    const std::size_t log_ranks = std::bit_width(places.size() - 1);
    for (const auto& [name, counted] : most) {
      std::printf("%s on %d: %zu flags, %zu barriers, %zu of %zu bytes\n", name.c_str(), ranks, counted.flags,
                  counted.barriers, counted.bytes, counted.own_bytes);
      const std::size_t blocks = std::max<std::size_t>(counted.own_bytes / (words * sizeof(int)), 1);
      EXPECT_LE(counted.flags, 4 * blocks * log_ranks) << name;
      EXPECT_LE(counted.barriers, 2) << name;
      EXPECT_LE(counted.bytes, 3 * counted.own_bytes * log_ranks) << name;
    }
  }
  copy_kernels = usual;
}

TEST(ManyCore, ALongSumWithAnOperatorOfTheProgramsIsSharedOut) {
  const std::vector<Place> places = place(uneven, Placement::shuffled);
  run_engines({.ranks = static_cast<int>(places.size()), .places = places}, {}, [](Engine& engine, Bootstrap& group) {
    run_and_verify(*Team::form(engine, group), {C::allreduce, 3000, 0, false, false, Arithmetic::affine_maps}, group);
    EXPECT_EQ(calls_of(engine, C::allreduce, "multileader"), 1);
  });
}

TEST(ManyCore, RegroupedSumsHaveTheSameBitsOnAllRanksInEveryRun) {
  const std::vector<Place> places = place(uneven, Placement::shuffled, 2);
  for (const std::size_t count : {100, 5000}) {
    std::vector<std::vector<float>> sums(2 * places.size());
    for (const std::size_t first : {std::size_t{0}, places.size()}) {
      run_engines(
          {.ranks = static_cast<int>(places.size()), .places = places}, {}, [&](Engine& engine, Bootstrap& group) {
            std::mt19937 random(group.rank());
            std::vector<float>& sum = sums[first + group.rank()];
            for (std::size_t i = 0; i < count; ++i) sum.push_back(std::ldexp(random() % 2001 - 1000.0F, random() % 40));
            const Blocks blocks{{reinterpret_cast<std::byte*>(sum.data()), count * sizeof(float)}};
            const Call call{blocks,
                            blocks,
                            {find_reduce_kernel(Operator::sum, Element::f32, Simd::baseline), nullptr, 4, Order::any},
                            0,
                            true};
            EXPECT_EQ(run_call(*Team::form(engine, group), C::allreduce, call), Result::ok);
            EXPECT_EQ(calls_of(engine, C::allreduce, count == 100 ? "tree" : "multileader"), 1);
          });
    }
    EXPECT_EQ(std::ranges::count(sums, sums.front()), sums.size());
  }
}

}  // namespace
}  // namespace tutti::test
