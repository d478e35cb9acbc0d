#pragma once

#include <cstddef>

#include "base/bootstrap.hpp"
#include "memory/segment.hpp"

namespace tutti {

/// The ways in which a rank may obtain the segment. Each fails in some containers where the other works.
struct HandoverRoutes {
  bool proc = true;    ///< open it through the creator's /proc entry
  bool socket = true;  ///< have it sent over an abstract socket
};

/// Rank 0 creates a segment and all ranks map it. Collective: if any rank fails, all throw the same Error.
Segment share_segment(Bootstrap& group, std::size_t bytes, HandoverRoutes routes = {});

}  // namespace tutti
