#include "topology/place.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "base/error.hpp"

namespace tutti {
namespace {

using Domains = decltype(Place::domains);
constexpr std::int16_t any = Place::anywhere;

TEST(Machine, LeavesTheProgramFreeToLoadItsOwnHwloc) {
  read_machine();
  EXPECT_EQ(dlopen("libhwloc.so.15", RTLD_NOW | RTLD_NOLOAD), nullptr);
}

TEST(Place, NamesTheDomainsThatHoldAllOfARanksCpus) {
  const Machine machine = read_machine("pack:2 group:2 [numa] l3:2(size=8MiB) l2:2(size=1MiB) core:1 pu:1");
  const std::vector<CpuSet> cpus = {1U << 15, 1U << 14, 0b0100, 0b0110, 0b11000, 0xffff};
  const std::vector<Place> places = place_ranks(machine, cpus);
  EXPECT_EQ(places[0].domains, (Domains{1, 3, 7}));
  EXPECT_EQ(places[2].domains, (Domains{0, 0, 1}));
  EXPECT_EQ(places[3].domains, (Domains{0, 0, any}));
  EXPECT_EQ(places[4].domains, (Domains{0, any, any}));
  EXPECT_EQ(places[5].domains, (Domains{any, any, any}));
  EXPECT_EQ(places[0].cache_bytes, 4 * mib);
  EXPECT_EQ(places[2].cache_bytes, 8 * mib);
}

TEST(Place, PutsACacheThatSpansNumaDomainsBeforeThem) {
  const Machine machine = read_machine("pack:2 l3:1 group:2 [numa] core:2 pu:1");
  EXPECT_EQ(place_ranks(machine, std::vector<CpuSet>{1U << 7})[0].domains, (Domains{1, 1, 3}));
}

TEST(Machine, ThisOneHasTheCpusThatTheTestRunsOn) {
  CpuSet cpus;
  for (const CpuSet& domain : read_machine().numa_domains) cpus |= domain;
  EXPECT_TRUE((cpus & allowed_cpus()).any());
  EXPECT_THROW(read_machine("nonsense"), Error);
}

}  // namespace
}  // namespace tutti
