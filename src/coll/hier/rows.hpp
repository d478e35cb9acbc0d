#pragma once

#include "coll/hier/context.hpp"

// Collectives with one block for each rank, whose lengths all ranks know. A segment is a row: the same range of every
// block, packed in the order of the node layout, so that each node's part of the row is one cell of the schedule.

namespace tutti {

/// A gather, scatter, allgather, allgatherv or either reduce-scatter. `block_bytes` is 0 where blocks differ.
void run_row(HierContext& context, Collective collective, std::size_t block_bytes, const Call& call);

}  // namespace tutti
