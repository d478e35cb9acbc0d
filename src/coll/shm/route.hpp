#pragma once

#include "base/collective.hpp"
#include "coll/shm/channel.hpp"

namespace tutti {

/// Who sends to whom in a collective, as one rank sees it, when every message goes straight to where it is needed.
struct Route {
  Ranks readers;       ///< the ranks that need this rank's data
  Ranks sources;       ///< the ranks whose data it needs
  bool keeps = false;  ///< whether this rank's own data is part of its result
};

/// True if data flows only towards or away from some rank, so that receivers idle until the first piece arrives.
constexpr bool flows_one_way(Collective collective) {
  return collective != Collective::allreduce && collective != Collective::allgather &&
         collective != Collective::alltoall && collective != Collective::reduce_scatter;
}

/// The `v`, `w` and `_block` forms share the route of the plain one.
template <Collective collective>
[[gnu::always_inline]] inline Route route_of(const Channel& channel, int root) {
  const bool is_root = channel.rank() == root;
  switch (collective) {
    case Collective::bcast:
    case Collective::scatter:
      if (is_root) return {.readers = channel.others(), .keeps = collective == Collective::scatter};
      return {.sources = channel.only(root)};
    case Collective::gather:
    case Collective::reduce:
      if (is_root) return {.sources = channel.others(), .keeps = true};
      return {.readers = channel.only(root)};
    case Collective::scan:
    case Collective::exscan:
      return {channel.higher(), channel.lower(), collective == Collective::scan};
    default:
      return {channel.others(), channel.others(), true};
  }
}

}  // namespace tutti
