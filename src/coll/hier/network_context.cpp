#include "coll/hier/network_context.hpp"

#include <algorithm>

namespace tutti {

Fabric::Fabric(const Settings& settings, Seat own_seat)
    : seat(own_seat), calls_(collective_count * way_names().size()) {
  for (const Collective collective : all_collectives)
    switched_off_[index_of(collective)] = settings.wish_for(collective) == "host";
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
  ++calls_[index_of(collective) * way_names().size() + way_index(way)];
}

}  // namespace tutti
