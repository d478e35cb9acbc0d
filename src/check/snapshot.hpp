#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "check/wait.hpp"

namespace tutti::check {

/// A copy of one rank's journal.
struct Snapshot {
  struct Head {
    int rank = 0;        ///< in the job
    int comm_rank = 0;   ///< in the communicator of `failed_call`
    Site latest_call;    ///< the latest MPI call of any kind
    Stall stall;         ///< set only if it lasted while `positions` was copied
    Record failed_call;  ///< the call whose fingerprints differed; its `comm` is 0 if there is none
  } head;
  std::vector<Record> trail;  ///< the latest collective calls, oldest first
  std::vector<Position> positions;
  std::vector<Module> modules;
  std::vector<Exchange> exchanges;  ///< of `failed_call`, by peer
  Wait wait;                        ///< like `stall`, and only after `ripe_wait`

  const Position* position_in(std::uint64_t comm) const;
  /// Its path is empty if the address is in none.
  Module module_at(std::uint64_t address) const;

  /// What a report needs to name the rank's calls and communicators.
  Snapshot names_only() const { return {.head = {head.rank}, .positions = positions, .modules = modules}; }

  void append_to(std::vector<std::byte>& message) const;
  /// Removes a snapshot from the front of `message`.
  static Snapshot take_from(std::span<const std::byte>& message);
};

}  // namespace tutti::check
