#pragma once

#include <optional>

#include "memory/segment.hpp"
#include "native/bootstrap.hpp"
#include "native/native.hpp"

namespace tutti::mpi {

/// Zeroed memory for each node's ranks, sized for the widest node. Collective over the world. It is empty on all ranks
/// if one has failed, which then says why, and what the `loss` is.
std::optional<Segment> share_on_nodes(NativeBootstrap& world, std::size_t (*bytes_for)(int ranks),
                                      const std::string& loss);

}  // namespace tutti::mpi
