#include "check/snapshot.hpp"

#include <algorithm>

#include "base/serialization.hpp"

namespace tutti::check {

const Position* Snapshot::position_in(std::uint64_t comm) const {
  const auto found = std::find_if(positions.begin(), positions.end(),
                                  [&](const Position& position) { return position.last.comm == comm; });
  return found != positions.end() ? &*found : nullptr;
}

Module Snapshot::module_at(std::uint64_t address) const {
  const auto found =
      std::ranges::find_if(modules, [&](const Module& each) { return address >= each.start && address < each.end; });
  return found != modules.end() ? *found : Module{};
}

void Snapshot::append_to(std::vector<std::byte>& message) const {
  append(message, head, trail, positions, modules, exchanges);
  append(message, wait.head, wait.needs, wait.pending, wait.comms, wait.counts);
}

Snapshot Snapshot::take_from(std::span<const std::byte>& message) {
  Snapshot made;
  take(message, made.head, made.trail, made.positions, made.modules, made.exchanges);
  take(message, made.wait.head, made.wait.needs, made.wait.pending, made.wait.comms, made.wait.counts);
  return made;
}

}  // namespace tutti::check
