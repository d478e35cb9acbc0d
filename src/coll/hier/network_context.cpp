#include "coll/hier/network_context.hpp"

#include <algorithm>

namespace tutti {

NetworkContext::NetworkContext(const Settings& settings, Position own_position)
    : position(own_position), calls_(collective_count * hier_algorithm_names().size()) {
  for (const Collective collective : all_collectives)
    switched_off_[index_of(collective)] = settings.algorithm_for(collective) == "host";
}

int NetworkContext::take_mailbox() {
  const std::scoped_lock lock(mutex_);
  if (!free_mailboxes_.empty()) return free_mailboxes_.extract(free_mailboxes_.begin()).value();
  return unused_mailbox_ < position.mailboxes ? unused_mailbox_++ : -1;
}

void NetworkContext::put_back(int mailbox) {
  const std::scoped_lock lock(mutex_);
  if (mailbox >= 0) free_mailboxes_.insert(mailbox);
}

void NetworkContext::count(Collective collective, std::string_view algorithm) {
  ++calls_[index_of(collective) * hier_algorithm_names().size() + hier_algorithm_index(algorithm)];
}

}  // namespace tutti
