#pragma once

#include "check/compare.hpp"

namespace tutti::check {

/// Finds a set of ranks of which none can go on before another of them has. It starts from all ranks that wait, and
/// drops each whose wait a rank outside the set, or a message that has been sent, might end.
///
/// Snapshots may be from different moments. The first rank of the set to go on would need something that another has
/// done before its snapshot, and all of that is counted.
std::optional<Finding> find_deadlock(std::span<const Snapshot> snapshots);

}  // namespace tutti::check
