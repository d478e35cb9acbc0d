#pragma once

#include "coll/hier/context.hpp"

// Collectives on one vector. A segment is brought to a leader on each node, passes between the leaders, and is shared
// out on the nodes, so a link carries what one rank would send.

namespace tutti {

/// A bcast, reduce or allreduce. The segments of an allreduce go to a node's leaders round-robin.
void run_vector(HierContext& context, Collective collective, const Call& call);

/// A scan or exscan, on a node layout that keeps the order of the ranks.
void run_scan(HierContext& context, Collective collective, const Call& call);

/// A barrier, bcast or allreduce that uses the MPI's own collective among the nodes' first leaders.
/// `network.choose_delegates` must have made their communicator.
void run_delegated(HierContext& context, Transport& network, Collective collective, const Call& call);

/// A bcast in which the first leader of each node calls `between` for each segment: on the root's node to send the
/// segment, and elsewhere to receive it.
void stream_bcast(HierContext& context, const Call& call, std::size_t segment_bytes,
                  FunctionRef<void(std::span<std::byte>)> between);

/// Replaces each value by its maximum over the hierarchical team.
void maximize(HierContext& context, std::span<float> values);
void maximize(HierContext& context, std::span<std::uint64_t> values);

/// The same with sums, which wrap around.
void add_up(HierContext& context, std::span<std::uint64_t> values);

}  // namespace tutti
