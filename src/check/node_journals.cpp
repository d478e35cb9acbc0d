#include "check/node_journals.hpp"

namespace tutti::check {

NodeJournals::NodeJournals(std::byte* memory, int rank)
    : head_(reinterpret_cast<Head*>(memory)),
      first_(reinterpret_cast<Journal*>(head_ + 1)),
      own_(first_ + head_->arrivals++) {
  own_->rank = rank;
}

std::vector<Snapshot> NodeJournals::snapshots(std::size_t most_records) const {
  std::vector<Snapshot> all;
  for (const Journal& journal : journals()) all.push_back(journal.take_snapshot(most_records));
  return all;
}

bool NodeJournals::Claim::take(std::uint32_t round, int rank) {
  for (std::uint64_t word = word_; word >> 32 < round;) {
    if (word_.compare_exchange_weak(word, std::uint64_t{round} << 32 | static_cast<std::uint32_t>(rank))) return true;
  }
  return false;
}

}  // namespace tutti::check
