#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tutti {

enum class Collective : std::uint8_t {
  barrier,
  bcast,
  reduce,
  allreduce,
  gather,
  gatherv,
  scatter,
  scatterv,
  allgather,
  allgatherv,
  alltoall,
  alltoallv,
  alltoallw,
  reduce_scatter,
  reduce_scatter_block,
  scan,
  exscan,
};

inline constexpr std::size_t collective_count = static_cast<std::size_t>(Collective::exscan) + 1;

inline constexpr std::array<std::string_view, collective_count> collective_names = {
    "barrier",  "bcast",     "reduce",    "allreduce",      "gather",
    "gatherv",  "scatter",   "scatterv",  "allgather",      "allgatherv",
    "alltoall", "alltoallv", "alltoallw", "reduce_scatter", "reduce_scatter_block",
    "scan",     "exscan"};

constexpr std::size_t index_of(Collective collective) { return static_cast<std::size_t>(collective); }
constexpr std::string_view name_of(Collective collective) { return collective_names[index_of(collective)]; }

constexpr std::optional<Collective> find_collective(std::string_view name) {
  for (std::size_t i = 0; i < collective_count; ++i) {
    if (collective_names[i] == name) return static_cast<Collective>(i);
  }
  return std::nullopt;
}

constexpr bool is_reduction(Collective collective) {
  return collective == Collective::reduce || collective == Collective::allreduce ||
         collective >= Collective::reduce_scatter;
}

/// Whether all ranks know the size of each other's blocks.
constexpr bool has_equal_blocks(Collective collective) {
  return collective != Collective::barrier && collective != Collective::gatherv && collective != Collective::scatterv &&
         collective != Collective::allgatherv && collective != Collective::alltoallv &&
         collective != Collective::alltoallw && collective != Collective::reduce_scatter;
}

/// The collective of which this is the `v`, `w` or `_block` form, or else itself.
constexpr Collective plain_form(Collective collective) {
  using C = Collective;
  switch (collective) {
    case C::gatherv:
      return C::gather;
    case C::scatterv:
      return C::scatter;
    case C::allgatherv:
      return C::allgather;
    case C::alltoallv:
    case C::alltoallw:
      return C::alltoall;
    case C::reduce_scatter_block:
      return C::reduce_scatter;
    default:
      return collective;
  }
}

constexpr bool has_root(Collective collective) {
  const Collective plain = plain_form(collective);
  return plain == Collective::bcast || plain == Collective::reduce || plain == Collective::gather ||
         plain == Collective::scatter;
}

/// Whether a sender has a different block for each reader.
constexpr bool has_block_per_reader(Collective collective) {
  const Collective plain = plain_form(collective);
  return plain == Collective::scatter || plain == Collective::alltoall || plain == Collective::reduce_scatter;
}

/// Whether the data of rank `from` goes into the result of rank `to`.
constexpr bool flows(Collective collective, int root, int from, int to) {
  switch (plain_form(collective)) {
    case Collective::bcast:
    case Collective::scatter:
      return from == root;
    case Collective::reduce:
    case Collective::gather:
      return to == root;
    case Collective::scan:
      return from <= to;
    case Collective::exscan:
      return from < to;
    default:
      return true;
  }
}

/// One collective at one size.
struct CallShape {
  Collective collective = Collective::barrier;
  std::size_t block_bytes = 0;

  friend bool operator==(const CallShape&, const CallShape&) = default;
};

inline constexpr auto all_collectives = [] {
  std::array<Collective, collective_count> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Collective>(i);
  return all;
}();

/// Whether all ranks know the largest block.
constexpr bool has_common_size(Collective collective) {
  using enum Collective;
  return collective == barrier || has_equal_blocks(collective) || collective == allgatherv ||
         collective == reduce_scatter;
}

}  // namespace tutti
