#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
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

inline constexpr auto all_collectives = [] {
  std::array<Collective, collective_count> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Collective>(i);
  return all;
}();

}  // namespace tutti
