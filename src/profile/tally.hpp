#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "profile/clock.hpp"

namespace tutti::profile {

/// Calls with the same key are counted in one row.
struct Key {
  std::uint64_t site = 0;  ///< the return address
  std::uint64_t traits = 0;

  Key() = default;
  Key(std::uint64_t address, std::uint8_t function, std::uint64_t bytes, std::uint16_t path, std::uint32_t ranks)
      : site(address),
        traits(function | std::bit_width(bytes) << 8 | std::uint64_t{path} << 16 | std::uint64_t{ranks} << 32) {}

  std::uint8_t function() const { return traits & 0xff; }
  /// Sizes are told apart by their highest bit.
  std::uint64_t min_bytes() const {
    return (traits & 0xff00) == 0 ? 0 : std::uint64_t{1} << ((traits >> 8 & 0xff) - 1);
  }
  std::uint16_t path() const { return traits >> 16 & 0xffff; }
  int ranks() const { return static_cast<int>(traits >> 32); }

  std::size_t hash() const { return (site ^ traits * 0xd6e8feb86659fd93U) * 0x9e3779b97f4a7c15U; }
  friend bool operator==(const Key&, const Key&) = default;
};

struct Row {
  struct Blame {
    int rank;
    Ticks time;
  };
  /// Beyond this many ranks, a new one displaces the rank that has caused the least waiting.
  static constexpr std::size_t most_blamed = 32;

  Key key;
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  Ticks time = 0;
  Ticks compared = 0;
  Ticks waiting = 0;
  std::vector<Blame> blamed;

  void blame(int rank, Ticks waited);
};

/// The totals of one thread's calls. Its size does not grow with their number.
class Tally {
 public:
  /// Beyond this many rows, a new row stands for all sites and communicators.
  static constexpr std::size_t most_rows = 8192;

  Tally() { cache_.fill(&no_row_); }
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;

  [[gnu::always_inline]] Row& operator[](const Key& key) {
    Row*& cached = cache_[key.hash() >> (64 - cache_bits)];
    if (cached->key == key) [[likely]]
      return *cached;
    return *(cached = &find(key));
  }

  const auto& rows() const { return rows_; }

  /// Held to add a row. Another thread that holds it may read the rows' sums, of which it may get a mix of old and new.
  mutable std::mutex mutex;

  /// Collectives whose arrivals were compared, and those of them to which this rank came last by a margin.
  std::uint64_t compared_calls = 0;
  std::uint64_t late_calls = 0;

 private:
  static constexpr int cache_bits = 9;

  struct Hash {
    std::size_t operator()(const Key& key) const { return key.hash(); }
  };

  Row& find(Key key);

  Row no_row_{{0, 0xff, 0, 0, 0}};
  std::array<Row*, std::size_t{1} << cache_bits> cache_;
  std::unordered_map<Key, Row, Hash> rows_;
};

}  // namespace tutti::profile
