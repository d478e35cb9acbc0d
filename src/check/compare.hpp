#pragma once

#include <optional>
#include <string>

#include "check/snapshot.hpp"

// Finds errors in snapshots. These may be from some ranks only, and from different moments: whatever is found is an
// error under any timing.

namespace tutti::check {

/// One rank's call in a finding.
struct Participant {
  const Snapshot* snapshot;
  Record call;
  std::string remark;        ///< added to the call's line in the report
  std::optional<Need> need;  ///< for which the call waits, unless that is the collective `call`
};

/// A message that nobody has received, and that nearly fits a receive of its destination's.
struct NearMiss {
  const Snapshot* sender;
  Need send;
  Need receive;
};

struct Finding {
  enum class Kind : std::uint8_t { collective, root, op, amounts, earlier_call, ending, cycle, deadlock, other };

  Kind kind;
  std::vector<Participant> participants;  ///< the report's heading names the first one's call
  std::string text;                       ///< the cause, for `other`
  std::vector<NearMiss> near_misses;
  std::vector<int> followers;  ///< further ranks that are stuck behind the participants
};

/// Returns the first of these errors that is found: ranks disagree on a call; a rank has freed a communicator, or
/// finalized, without a call that another has made on it; ranks wait for each other.
std::optional<Finding> compare(std::span<const Snapshot> snapshots);

}  // namespace tutti::check
