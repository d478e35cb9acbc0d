#include "check/snapshot.hpp"

#include <algorithm>

#include "base/serialization.hpp"

namespace tutti::check {

const Position* Snapshot::position_in(std::uint64_t comm) const {
  const auto found = std::find_if(positions.begin(), positions.end(),
                                  [&](const Position& position) { return position.last.comm == comm; });
  return found != positions.end() ? &*found : nullptr;
}

void Snapshot::append_to(std::vector<std::byte>& message) const {
  append(message, head, trail, positions, modules, exchanges);
}

Snapshot Snapshot::take_from(std::span<const std::byte>& message) {
  Snapshot made;
  take(message, made.head, made.trail, made.positions, made.modules, made.exchanges);
  return made;
}

}  // namespace tutti::check
