#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "check/record.hpp"

namespace tutti::check {

/// A copy of one rank's journal.
struct Snapshot {
  struct Head {
    int rank = 0;       ///< in the job
    int own_place = 0;  ///< in the communicator of `accused`
    Site presence;      ///< its latest call of any kind
    Stall stall;        ///< the positions were read within it
    Record accused;     ///< the call whose vote has failed; its `comm` is 0 if none has
  } head;
  std::vector<Record> trail;  ///< the latest last
  std::vector<Position> positions;
  std::vector<Module> modules;
  std::vector<Exchange> exhibit;  ///< of `accused`

  const Position* position_in(std::uint64_t comm) const;

  void append_to(std::vector<std::byte>& message) const;
  /// Takes one from the front of `message`.
  static Snapshot take_from(std::span<const std::byte>& message);
};

}  // namespace tutti::check
