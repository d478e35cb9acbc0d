#pragma once

#include <vector>

#include "coll/hier/hierarchical_team.hpp"
#include "group/watchdog.hpp"

namespace tutti {

/// Compares the ranks' calls before each collective between nodes. A network would deliver one call's bytes to another,
/// or abort on their length. After an exception it must never be freed, since the network may still write to it.
class CallComparison {
 public:
  CallComparison(HierarchicalTeam& team, const Watchdog& watchdog, int rank, int size)
      : team_(team), watchdog_(watchdog), rank_(rank), size_(size) {}

  /// Collective. Returns the call with each place cut to the length of the block that is sent to it, valid until the
  /// next use. Throws Error on all ranks if the calls differ, or if a block does not fit.
  const Call& matched(Collective collective, const Call& call);

 private:
  bool digests_agree(Collective collective, const Call& call);
  void compare_calls();
  /// The bytes that each rank sends to this one.
  std::vector<std::uint64_t> exchange_lengths(Collective collective, const Call& call);
  void require_fit(Collective collective, const Call& call, const std::vector<std::uint64_t>& lengths);
  void add_up_words();

  HierarchicalTeam& team_;
  const Watchdog& watchdog_;
  int rank_;
  int size_;
  std::vector<std::uint64_t> words_;
  std::vector<Buffer> places_;
  Call cut_call_;
};

}  // namespace tutti
