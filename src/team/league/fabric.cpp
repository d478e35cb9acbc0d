#include "team/league/fabric.hpp"

#include <algorithm>

namespace tutti {

Fabric::Fabric(const Settings& settings, Seat own_seat)
    : seat(own_seat), calls_(collective_count * way_names().size()) {
  for (std::size_t i = 0; i < collective_count; ++i) switched_off_[i] = settings.algorithm[i] == "host";
}

int Fabric::take_mailbox() {
  const std::scoped_lock lock(mutex_);
  if (!free_mailboxes_.empty()) return free_mailboxes_.extract(free_mailboxes_.begin()).value();
  return unused_mailbox_ < seat.mailboxes ? unused_mailbox_++ : -1;
}

void Fabric::put_back(int mailbox) {
  const std::scoped_lock lock(mutex_);
  if (mailbox >= 0) free_mailboxes_.insert(mailbox);
}

void Fabric::count(Collective collective, std::string_view way) {
  const auto& names = way_names();
  ++calls_[index_of(collective) * names.size() + (std::ranges::find(names, way) - names.begin())];
}

}  // namespace tutti
