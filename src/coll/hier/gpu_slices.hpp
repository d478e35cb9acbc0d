#pragma once

#include "coll/hier/context.hpp"

// Collectives on GPU buffers among nodes of equal size. A segment is cut into one slice for each rank of a node. The
// node's GPUs reduce it among themselves, the ranks with the same index on each node run a schedule on their slice, and
// the GPUs share the results. So each byte crosses a node's PCIe once in each direction, and all its cards carry equal
// shares.

namespace tutti {

/// Whether the collective and the layout suit `run_on_gpus`.
bool suits_gpus(Collective collective, const NodeLayout& node_layout);

/// The call's buffers are not touched, but through `gpus`. A reduce-scatter must not be in place.
void run_on_gpus(HierContext& context, Collective collective, const Call& call, NodeGpus& gpus);

/// As `stream_bcast`. Only a node's first leader has each segment in pinned memory.
void stream_bcast_on_gpus(HierContext& context, const Call& call, NodeGpus& gpus, std::size_t segment_bytes,
                          FunctionRef<void(std::span<std::byte>)> between);

}  // namespace tutti
