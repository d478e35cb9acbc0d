#pragma once

#include <optional>
#include <string>

#include "check/snapshot.hpp"

// Finds errors in snapshots. These may be from some ranks only, and from different moments: whatever is found is an
// error under any timing.

namespace tutti::check {

/// A rank's part in a finding.
struct Participant {
  const Snapshot* witness;
  Record call;
  std::string remark;  ///< what its arguments do not show
};

struct Finding {
  enum class Kind : std::uint8_t { collective, root, op, amounts, earlier_call, ending, cycle, other };

  Kind kind;
  std::vector<Participant> participants;  ///< the first one's call is the one in question
  std::string text;                       ///< the cause, for `other`
};

/// The first of these that holds: ranks disagree on a call; a rank has freed a communicator, or finalized, without a
/// call that another has made on it; ranks wait for each other on different communicators.
std::optional<Finding> compare(std::span<const Snapshot> snapshots);

}  // namespace tutti::check
