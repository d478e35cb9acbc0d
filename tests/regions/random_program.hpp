#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <tuple>
#include <vector>

// A seeded random program of one rank on regions, and the serial model that all ranks' logs must agree with. A region
// holds a list of blocks, which each write changes. `Regions` has the functions of <tutti/regions.h>, and `resolve`,
// which turns an address that another rank has stored into one that this rank can use.
namespace tutti::test {

/// What one hold of a region has seen and done.
struct RegionEvent {
  std::uint64_t region;
  std::uint64_t writes;  ///< before it
  std::uint64_t digest;  ///< of all blocks, before it
  std::uint64_t seed;    ///< of its write, or 0
};

struct SharedRegion {
  std::uint64_t region;
  std::uint64_t root;  ///< the address of its RegionRoot
};

struct RegionRoot {
  std::uint64_t writes;
  std::uint64_t latest;  ///< the address of a block: the address of the one before, its length, and its words
};

inline std::uint64_t mixed(std::uint64_t digest, std::uint64_t word) { return (digest ^ word) * 0x100000001b3U + 1; }
inline std::size_t block_length(std::uint64_t seed) { return seed / 16 % (std::size_t{2} << seed % 13); }

template <class Regions>
class RandomRegionProgram {
 public:
  RandomRegionProgram(Regions& regions, std::uint64_t seed) : regions_(regions), random_(seed) {}

  SharedRegion create() {
    const std::uint64_t region = regions_.create();
    const std::uint64_t root = regions_.allocate(region, sizeof(RegionRoot));
    *at<RegionRoot>(root) = {};
    regions_.release(region);
    return {region, root};
  }

  /// Holds a few at once, which it takes in the order of the list.
  void step(const std::vector<SharedRegion>& all) {
    std::vector<std::uint64_t> held;
    for (std::size_t index = random_() % all.size(); index < all.size(); index += 1 + random_() % (2 * all.size())) {
      const bool writes = random_() % 3 == 0;
      if (!regions_.acquire(all[index].region, writes)) continue;
      held.push_back(all[index].region);
      visit(all[index], writes ? random_() | 1 : 0);
    }
    if (random_() % 8 == 0) regions_.destroy(create().region);
    for (const std::uint64_t region : held) regions_.release(region);
  }

  std::vector<RegionEvent> log;

 private:
  template <class T>
  T* at(std::uint64_t address) {
    return static_cast<T*>(regions_.resolve(address));
  }

  void visit(SharedRegion shared, std::uint64_t seed) {
    RegionRoot& root = *at<RegionRoot>(shared.root);
    RegionEvent& event = log.emplace_back(RegionEvent{shared.region, root.writes, 0, seed});
    for (std::uint64_t address = root.latest; address != 0; address = *at<std::uint64_t>(address)) {
      auto* block = at<std::uint64_t>(address);
      for (std::size_t index = 0; index < block[1]; ++index) event.digest = mixed(event.digest, block[2 + index]);
      if (seed != 0 && block[1] > 0) block[2 + seed % block[1]] += seed;
    }
    if (seed == 0) return;
    const std::size_t length = block_length(seed);
    const std::uint64_t address = regions_.allocate(shared.region, (2 + length) * sizeof seed);
    auto* block = at<std::uint64_t>(address);
    block[0] = root.latest;
    block[1] = length;
    for (std::size_t index = 0; index < length; ++index) block[2 + index] = seed + index;
    root = {root.writes + 1, address};
  }

  Regions& regions_;
  std::mt19937_64 random_;
};

/// Empty if the events of all ranks are those of some serial run.
inline std::string difference_from_serial_model(std::vector<RegionEvent> events) {
  const auto key = [](const RegionEvent& event) { return std::tuple(event.region, event.writes, event.seed); };
  std::ranges::sort(events, {}, key);
  std::map<std::uint64_t, std::vector<std::vector<std::uint64_t>>> regions;
  for (const RegionEvent& event : events) {
    std::vector<std::vector<std::uint64_t>>& blocks = regions[event.region];
    std::uint64_t digest = 0;
    for (std::size_t index = blocks.size(); index-- > 0;) {
      std::vector<std::uint64_t>& block = blocks[index];
      for (const std::uint64_t word : block) digest = mixed(digest, word);
      if (event.seed != 0 && !block.empty()) block[event.seed % block.size()] += event.seed;
    }
    if (event.writes != blocks.size() || event.digest != digest)
      return "region " + std::to_string(event.region) + " differs after " + std::to_string(event.writes) + " writes";
    if (event.seed == 0) continue;
    std::vector<std::uint64_t>& added = blocks.emplace_back(block_length(event.seed));
    for (std::size_t index = 0; index < added.size(); ++index) added[index] = event.seed + index;
  }
  return events.empty() ? "there are no events" : "";
}

}  // namespace tutti::test
