#include "check/snapshot.hpp"

#include <algorithm>

#include "base/serialization.hpp"

namespace tutti::check {

const Seat* Testimony::seat_in(std::uint64_t comm) const {
  const auto found = std::find_if(seats.begin(), seats.end(), [&](const Seat& seat) { return seat.last.comm == comm; });
  return found != seats.end() ? &*found : nullptr;
}

void Testimony::append_to(std::vector<std::byte>& message) const {
  append(message, head, trail, seats, modules, exhibit);
}

Testimony Testimony::take_from(std::span<const std::byte>& message) {
  Testimony made;
  take(message, made.head, made.trail, made.seats, made.modules, made.exhibit);
  return made;
}

}  // namespace tutti::check
