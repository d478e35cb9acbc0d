#include "topology/place.hpp"

#include <algorithm>

namespace tutti {
namespace {

std::int16_t domain_of(const Machine::Domains& domains, const CpuSet& cpus) {
  const auto holds = [&](const CpuSet& domain) { return (cpus & ~domain).none(); };
  const auto found = std::find_if(domains.begin(), domains.end(), holds);
  return static_cast<std::int16_t>(found == domains.end() ? Place::anywhere : found - domains.begin());
}

void share_caches(const Machine& machine, std::span<const CpuSet> cpus, std::span<Place> places) {
  const Machine::Cache& last = machine.caches.back();
  const std::size_t own_bytes = machine.caches.size() > 1 ? machine.caches.end()[-2].bytes : 0;
  std::vector<int> homes;
  for (const CpuSet& set : cpus) homes.push_back(domain_of(last.domains, set));
  for (std::size_t rank = 0; rank < places.size(); ++rank) {
    const std::size_t share = homes[rank] == Place::anywhere
                                  ? last.bytes * last.domains.size() / places.size()
                                  : last.bytes / std::count(homes.begin(), homes.end(), homes[rank]);
    if (share > 0) places[rank].cache_bytes = std::max(std::min(share, last.bytes), own_bytes);
  }
}

}  // namespace

std::vector<Place> place_ranks(const Machine& machine, std::span<const CpuSet> cpus) {
  const Machine::Domains none;
  // A cache may lie within a NUMA domain or span several.
  std::array levels = {&machine.sockets, &machine.numa_domains,
                       machine.caches.empty() ? &none : &machine.caches.back().domains};
  std::stable_sort(levels.begin(), levels.end(), [](auto* a, auto* b) { return a->size() < b->size(); });

  std::vector<Place> places(cpus.size());
  for (std::size_t rank = 0; rank < places.size(); ++rank) {
    for (std::size_t i = 0; i < levels.size(); ++i) places[rank].domains[i] = domain_of(*levels[i], cpus[rank]);
  }
  if (!machine.caches.empty()) share_caches(machine, cpus, places);
  return places;
}

}  // namespace tutti
